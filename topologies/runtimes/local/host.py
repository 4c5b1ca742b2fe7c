"""One broker node, as a process on this machine."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.driver import Platform
from onemaster.topologies.contracts.topology import Settings
from onemaster.topologies.runtimes.common.host import ProcessHost
from onemaster.topologies.system import faketime
from onemaster.topologies.system.processes import Process
from onemaster.topologies.system.relay import Relay

_LOAD_SECONDS = 30


class LocalHost(ProcessHost):
    entering: Sequence[str] = ()
    """What goes before its command, to put it in its namespace."""
    _process: Process | None = None
    _offset_file: Path | None = None
    _skew = _step = 0.0

    @cached_property
    def client_link(self) -> Relay:
        return Relay(f"{self.name}'s client link", self.address)

    def start(self, settings: Settings, clock_offset: float) -> None:
        command = [*self.entering, *self.driver.command(self.plan, settings)]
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

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self.client_link.close()

    @property
    def _is_jvm(self) -> bool:
        return self.driver.software().platform is Platform.JAVA

    def _set_clock(self, offset_file: Path) -> dict[str, str]:
        """Returns the environment in which the clock is so."""
        offset, environment = self._skew + self._step, faketime.following_environment(offset_file)
        faketime.write_offset(offset_file, offset)
        faketime.verify_offset(offset, self.plan.private_folder / "date.log", environment)
        return environment

    def _latest(self, *, wait: bool = False) -> Process | None:
        return self._process
