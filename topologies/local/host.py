"""One broker node, as a process on this machine."""

from pathlib import Path

from onemaster.topologies.catalog import Settings
from onemaster.topologies.drivers.driver import Driver, NodePlan, Platform, RoleReport
from onemaster.topologies.errors import HarnessError
from onemaster.topologies.local import faketime
from onemaster.topologies.local.relay import Relay
from onemaster.topologies.ports import Address
from onemaster.topologies.processes import Process
from onemaster.topologies.runtime import Link
from onemaster.topologies.waiting import wait_for

_LOAD_SECONDS = 30


class LocalHost:
    def __init__(self, plan: NodePlan, driver: Driver, log: Path, store_link: Link | None) -> None:
        self.plan = plan
        self.name = plan.name
        self.client_link = Relay(f"{plan.name}'s client link", plan.client)
        self.store_link = store_link
        self._driver = driver
        self._log = log
        self._process: Process | None = None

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
        if not clock_offset:
            self._process = Process(command, self._log)
            return
        faketime.verify_offset(clock_offset, self.plan.private_folder / "date.log")
        skewed = faketime.skewed_environment(
            clock_offset, jvm=self._driver.software().platform is Platform.JAVA
        )
        process = self._process = Process(command, self._log, skewed)
        wait_for(
            f"{self.name} to load libfaketime",
            lambda: faketime.is_loaded_by(process.pid) or not process.running,
            _LOAD_SECONDS,
        )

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

    def output(self) -> str:
        return self._process.output() if self._process else ""

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self.client_link.close()

    def _live_process(self) -> Process:
        if self._process is None:
            raise HarnessError(f"{self.name} was never started")
        if not self._process.running:
            raise HarnessError(
                f"{self.name} had already exited, with code {self.exit_code}: {self._process.last_words()}"
            )
        return self._process
