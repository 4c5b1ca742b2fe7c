"""One broker node, as a process in its machine's guest."""

import signal
from contextlib import suppress

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.driver import Driver, RoleReport
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import Settings
from onemaster.topologies.runtimes.docker.images.software import environment_of
from onemaster.topologies.runtimes.docker.nfs.agent import Agent
from onemaster.topologies.runtimes.docker.nfs.link import NfsLink
from onemaster.topologies.runtimes.docker.nfs.machine import Machine
from onemaster.topologies.runtimes.docker.nfs.starvation import FamilyStarvation
from onemaster.topologies.system.processes import last_words
from onemaster.topologies.system.relay import Relay


class NfsHost:
    """Signals reach only the broker. Its kernel frees a dead one's lock, and renews a paused one's lease."""

    def __init__(self, plan: NodePlan, driver: Driver, machine: Machine, server: Agent) -> None:
        self.name = plan.name
        self.address = plan.client
        self.machine = machine
        self.store_link = NfsLink(server, machine)
        self.client_link = Relay(f"{plan.name}'s client link", plan.client)
        self._plan = plan
        self.driver = driver
        self._starvation = FamilyStarvation(machine.container)
        self._servers_starvation = FamilyStarvation(server.container)
        self._log_start: int | None = None
        self._lost_power = False

    @property
    def running(self) -> bool:
        return self._log_start is not None and self.exit_code is None

    @property
    def exit_code(self) -> int | None:
        with suppress(FileNotFoundError):
            return int(self.machine.exit_file.read_text())
        if self._log_start is None or self.machine.powered:
            return None
        if not self._lost_power:  # taken for the broker's own exit, this would be held against the broker
            raise HarnessError(f"the host of {self.name} has crashed: see {self.name}-host.log")
        return -signal.SIGKILL

    def start(self, settings: Settings, clock_offset: float) -> None:
        self._log_start, log_start = None, self.machine.broker_log.stat().st_size
        if not self.machine.powered:
            self.machine.power_on()
        command = self.driver.command(self._plan, settings)
        self.machine.exit_file.unlink(missing_ok=True)
        self._lost_power = False
        self.machine.order(
            "start",
            command=command,
            environment=environment_of(self.driver.software()),
            folder=str(self._plan.private_folder),
            skew=clock_offset,
        )
        self._log_start = log_start

    def terminate(self) -> None:
        self._signal("terminate")

    def kill(self) -> None:
        self._signal("kill")

    def pause(self) -> None:
        self._signal("pause")

    def resume(self) -> None:
        self._signal("resume")

    def power_off(self) -> None:
        self._lost_power = True
        self.machine.power_off()

    def role(self) -> RoleReport | None:
        return self.driver.role(self._plan, self.output)

    def starved_seconds(self) -> float:
        return self._starvation.seconds()

    def store_starved_seconds(self) -> float:
        return self._servers_starvation.seconds()

    def output(self) -> str:
        with self.machine.broker_log.open("rb") as log:
            log.seek(self._log_start or 0)
            return log.read().decode(errors="replace")

    def _signal(self, name: str) -> None:
        if not self.running:
            raise HarnessError(
                f"cannot {name} {self.name}, which is not running: {last_words(self.output())}"
            )
        self.machine.order(name)
