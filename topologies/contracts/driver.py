"""What the harness must be told about a broker."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Protocol

from onemaster.topologies.contracts.dialect import StompDialect
from onemaster.topologies.contracts.features import Features
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.topology import Settings, Timings, Topology


@dataclass(frozen=True)
class DatabaseLogin:
    address: Address
    user: str
    password: str
    schema: str


@dataclass(frozen=True)
class NodePlan:
    """Where the runtime has put one node. Only the fields of its topology are set."""

    name: str
    topology: Topology
    client: Address
    status: Address
    private_folder: Path
    """Removed after the scenario, so it may hold passwords."""
    database: DatabaseLogin | None = None
    data_folder: Path | None = None
    scheduler_folder: Path | None = None
    side_folder: Path | None = None
    """On a database topology: a folder that all nodes share, for what a broker keeps outside it."""
    replication: Address | None = None
    """Where a pure master listens for its slave."""
    master: Address | None = None
    """Where a pure slave finds its master."""
    peers: tuple[Address, ...] = ()
    """The other nodes' client ports, if network connectors are to join them."""
    in_container: bool = False
    """The command then runs on the driver's `Software`. Folders have one path inside and outside."""


@dataclass(frozen=True)
class RoleReport:
    """What a node says of itself. Never evidence of who is master."""

    slave: bool
    in_sync: bool = False


class Platform(Enum):
    """What the broker's command expects to find in a container."""

    PYTHON = auto()
    """`python3`, with onemaster and what it depends on."""
    JAVA = auto()
    """`java`, version 17 or later."""
    SHELL = auto()


@dataclass(frozen=True)
class Software:
    """What a container must hold to run the broker."""

    platform: Platform
    folders: tuple[Path, ...] = ()
    """Of this machine. They appear read-only, under the same paths."""
    image: str | None = None
    """The broker's own image, in place of one that is built for the platform."""


class Driver(Protocol):
    name: str
    version: str | None = None
    dialect: StompDialect
    has_network_connectors: bool
    expectations: Path | None
    """The broker's known violations."""

    def cannot_run(self, topology: Topology) -> str | None:
        """Why the broker has no such topology, in words that follow the topology's name."""
        return None

    def cannot_show(self, requirement: str, topology: Topology) -> str | None:
        """Why the requirement does not apply to this broker."""
        return None

    def prepare(self, topology: Topology, say: Callable[[str], None]) -> None:
        """Install what the broker needs, once, before any scenario."""
        return

    def software(self) -> Software: ...

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        """The safest settings, with short periods."""

    def settings_for(self, requirement: str, topology: Topology) -> Settings:
        """What the broker needs turned on for that requirement alone."""
        return {}

    def features(self, topology: Topology, settings: Settings) -> Features:
        return Features()

    def small_segments(self, topology: Topology) -> Settings:
        """What makes the journal roll over, compact and clean up within seconds. Empty if nothing does."""
        return {}

    def timings(self, topology: Topology, settings: Settings, scale: float) -> Timings: ...

    def validate(self, topologies: Sequence[Topology]) -> None:
        """Raise SetupError, listing the valid choices, if the broker as chosen cannot run on these."""
        return

    def validate_locally(self, topology: Topology) -> None:
        """Raise SetupError if the broker's program is not on this machine."""
        return

    def validate_requirements(self, known: Collection[str]) -> None:
        """Raise SetupError if the driver names a requirement or a family that is not among these."""
        return

    def validate_settings(self, topology: Topology, settings: Settings, scale: float) -> None:
        """Raise SetupError, listing the valid choices, if these cannot be laid over the defaults."""

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        """Write the node's configuration, and return the command that runs it in the foreground."""

    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        """The node's `Slave` attribute, or None if it does not answer. `output` gives its latest log."""

    def has_won(self, output: str) -> bool:
        """Whether the log shows the database's lock won, for a broker that says Slave until it serves."""
        return False

    def lock_file(self, data_folder: Path) -> Path: ...

    def advice(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        """For a failure of that requirement: each setting that is known to cause it, with the mend."""
        return []

    def close(self) -> None:
        """End whatever the driver itself has started."""
        return
