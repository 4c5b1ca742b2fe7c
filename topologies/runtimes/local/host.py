"""One broker node, as a process on this machine."""

from collections.abc import Callable
from pathlib import Path

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.driver import Driver, NodePlan, Platform, RoleReport
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Link
from onemaster.topologies.contracts.topology import Settings
from onemaster.topologies.system import faketime
from onemaster.topologies.system.processes import Process
from onemaster.topologies.system.relay import Relay

_LOAD_SECONDS = 30


class LocalHost:
    def __init__(
        self,
        plan: NodePlan,
        driver: Driver,
        log: Path,
        store_link: Link | None,
        store_starved_seconds: Callable[[], float] = lambda: 0.0,
    ) -> None:
        self.plan = plan
        self.name = plan.name
        self.client_link = Relay(f"{plan.name}'s client link", plan.client)
        self.store_link = store_link
        self._store_starved_seconds = store_starved_seconds
        self._driver = driver
        self._log = log
        self._process: Process | None = None
        self._offset_file: Path | None = None
        self._skew = self._step = 0.0

    @property
    def address(self) -> Address:
        return self.plan.client

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    @property
    def exit_code(self) -> int | None:
        return self._process.exit_code if self._process else None

    def start(self, settings: Settings, clock_offset: float) -> None:
        if self.running:
            raise HarnessError(f"{self.name} is already running")
        command = self._driver.command(self.plan, settings)
        self._skew = clock_offset
        if self._offset_file:
            skewed = self._set_clock(self._offset_file)
        elif clock_offset:
            faketime.verify_offset(clock_offset, self.plan.private_folder / "date.log")
            skewed = faketime.skewed_environment(clock_offset, jvm=self._is_jvm)
        else:
            self._process = Process(command, self._log)
            return
        process = self._process = Process(command, self._log, skewed)
        wait_for(
            f"{self.name} to load libfaketime",
            lambda: faketime.is_loaded_by(process.pid) or not process.running,
            _LOAD_SECONDS,
        )

    def allow_clock_steps(self) -> str | None:
        if not (obstacle := faketime.why_no_steps(jvm=self._is_jvm)):
            self._offset_file = self.plan.private_folder / "clock-offset"
        return obstacle

    def step_clock(self, seconds: float) -> None:
        """The step outlasts the node, as a host's clock does."""
        if self._offset_file is None or (self.running and not self._offset_file.exists()):
            raise HarnessError(f"call cluster.use_steppable_clocks() before {self.name} starts")
        self._step += round(seconds)
        self._set_clock(self._offset_file)

    def terminate(self) -> None:
        self._live_process().terminate()

    def kill(self) -> None:
        self._live_process().kill()

    def pause(self) -> None:
        self._live_process().pause()

    def resume(self) -> None:
        self._live_process().resume()

    def role(self) -> RoleReport | None:
        return self._driver.role(self.plan, self.output)

    def starved_seconds(self) -> float:
        return self._process.starved_seconds() if self._process and self.running else 0.0

    def store_starved_seconds(self) -> float:
        return self._store_starved_seconds()

    def output(self) -> str:
        return self._process.output() if self._process else ""

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self.client_link.close()

    @property
    def _is_jvm(self) -> bool:
        return self._driver.software().platform is Platform.JAVA

    def _set_clock(self, offset_file: Path) -> dict[str, str]:
        """Returns the environment in which the clock is so."""
        offset, environment = self._skew + self._step, faketime.following_environment(offset_file)
        faketime.write_offset(offset_file, offset)
        faketime.verify_offset(offset, self.plan.private_folder / "date.log", environment)
        return environment

    def _live_process(self) -> Process:
        if self._process is None:
            raise HarnessError(f"{self.name} was never started")
        if not self._process.running:
            raise HarnessError(
                f"{self.name} had already exited, with code {self.exit_code}: {self._process.last_words()}"
            )
        return self._process
