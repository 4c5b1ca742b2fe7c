"""What is the same of a node's host, whether the node is a process or a container."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.database import ServerProcess
from onemaster.topologies.contracts.driver import Driver, RoleReport
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.runtime import Link
from onemaster.topologies.contracts.topology import Settings


class NodeProcess(ServerProcess, Protocol):
    @property
    def exit_code(self) -> int | None: ...
    def kill(self) -> None: ...
    def pause(self) -> None: ...
    def resume(self) -> None: ...
    def output(self) -> str: ...


class ProcessHost(ABC):
    def __init__(self, plan: NodePlan, driver: Driver, log: Path, store_starved: Callable[[], float]) -> None:
        self.plan = plan
        self.name = plan.name
        self.address = plan.client
        self.driver = driver
        self.store_starved_seconds = store_starved
        self._log = log

    @property
    @abstractmethod
    def client_link(self) -> Link: ...

    @abstractmethod
    def start(self, settings: Settings, clock_offset: float) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _latest(self, *, wait: bool = False) -> NodeProcess | None:
        """Of the latest start. None while that is under way, unless told to wait."""

    @property
    def running(self) -> bool:
        return (process := self._latest()) is not None and process.running

    @property
    def exit_code(self) -> int | None:
        return process.exit_code if (process := self._latest()) else None

    def terminate(self) -> None:
        self._live().terminate()

    def kill(self) -> None:
        self._live().kill()

    def pause(self) -> None:
        self._live().pause()

    def resume(self) -> None:
        self._live().resume()

    def role(self) -> RoleReport | None:
        """A dead node has none, although its log still ends with one."""
        return self.driver.role(self.plan, self.output) if self.running else None

    def starved_seconds(self) -> float:
        return process.starved_seconds() if (process := self._latest()) and process.running else 0.0

    def output(self) -> str:
        return process.output() if (process := self._latest()) else ""

    def _live(self) -> NodeProcess:
        if (process := self._latest(wait=True)) is None:
            raise HarnessError(f"{self.name} was never started")
        if not process.running:
            cause = f"with code {process.exit_code}: {process.last_words()}"
            raise HarnessError(f"{self.name} had already exited, {cause}")
        return process
