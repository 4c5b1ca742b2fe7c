"""A private database server, wherever it runs. A subclass is one choice of --database."""

import secrets
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol, Self

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import Address, accepts_connections

PATIENCE_SECONDS = 60


@dataclass(frozen=True)
class DatabaseLogin:
    address: Address
    user: str
    password: str
    schema: str
    kind: str = "mysql"
    """The database's name, which a driver maps to a URL and a client library."""


class ServerProcess(Protocol):
    @property
    def running(self) -> bool: ...
    @property
    def command_pid(self) -> int | None:
        """As this machine numbers it, while it runs."""

    def last_words(self) -> str: ...
    def terminate(self, how: signal.Signals = ...) -> None: ...
    def wait(self, seconds: float) -> object: ...
    def starved_seconds(self) -> float: ...


class ServerPlace(Protocol):
    """Where a runtime lets one server run."""

    address: Address
    folder: Path
    """Its own, and empty at first. A container sees it read-only, and keeps the data inside itself."""
    in_container: bool

    def launch(self, command: Sequence[str]) -> ServerProcess: ...
    def output(self) -> str:
        """All that it has logged, over all its starts."""

    def close(self) -> None: ...


class Database(ABC):
    name: ClassVar[str]
    title: ClassVar[str]
    packages: ClassVar[tuple[str, ...]] = ()
    """Debian's, for its container."""
    image_steps: ClassVar[Path | None] = None
    """A folder whose Dockerfile begins with `ARG BASE` and `FROM $BASE`."""
    stop_signal: ClassVar[signal.Signals] = signal.SIGTERM
    """One that ends it cleanly although sessions are open."""

    def __init__(self, place: ServerPlace, password: str | None = None, number: int | None = None) -> None:
        """A server with a `number` takes part in replication, and shares its password with the others."""
        self.place = place
        self.address = place.address
        self.password = password or secrets.token_hex(12)
        self.number = number
        self._process: ServerProcess | None = None

    @classmethod
    @abstractmethod
    def find(cls) -> str | None:
        """The version and path of its program on this machine. Raises SetupError if it is wrongly chosen."""

    @classmethod
    @abstractmethod
    def prepare(cls, say: Callable[[str], None]) -> None:
        """Install it on this machine, with no root."""

    @abstractmethod
    def command(self) -> list[str]:
        """Make what a start needs, and return the command that runs it in the foreground."""

    @abstractmethod
    def query(self, statement: str) -> Sequence[object]:
        """Its rows. Raises HarnessError if the server refuses it, or does not answer."""

    @abstractmethod
    def new_login(self) -> DatabaseLogin:
        """To a new, empty schema."""

    @abstractmethod
    def follow(self, primary: Self) -> None:
        """Start both, with this one as the other's replica."""

    @abstractmethod
    def catch_up(self, primary: Self) -> None: ...

    @abstractmethod
    def promote(self) -> None: ...

    def answers(self) -> bool:
        try:
            return bool(self.query("SELECT 1"))
        except HarnessError:
            return False

    def starved_seconds(self) -> float:
        return self._process.starved_seconds() if self._process else 0.0

    def launch(self) -> ServerProcess:
        """Begin to start it, unless it runs."""
        if self._process is None or not self._process.running:
            self._process = self.place.launch(self.command())
        return self._process

    def start(self) -> None:
        process = self.launch()

        def ready() -> bool:
            if not process.running:
                raise HarnessError(f"the database exited while starting: {process.last_words()}")
            return self.answers()

        wait_for("the database to answer", ready, PATIENCE_SECONDS, process.last_words, every=0.02)

    def stop(self, *, killed: bool = False) -> None:
        if (process := self._process) is None or not process.running:
            raise HarnessError("the database is not running")
        process.terminate(signal.SIGKILL if killed else self.stop_signal)
        process.wait(PATIENCE_SECONDS)
        if accepts_connections(self.address):
            raise HarnessError(f"the database was ended, but {self.address} still accepts connections")
