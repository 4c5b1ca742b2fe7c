"""What the harness must be told about a broker."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path
from typing import ClassVar

from onemaster.core.errors import SetupError
from onemaster.core.options import Flag, Given
from onemaster.topologies.contracts.dialect import StompDialect
from onemaster.topologies.contracts.features import Features, Trait
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import Settings, Timings, Topology

PROBED_QUEUE = "probes"
"""Ends the name of the queue that every probe sends to. If each queue has a leader, its leader is master."""


@dataclass(frozen=True)
class RoleReport:
    """What a node says of itself. Never evidence of who is master."""

    slave: bool | None
    """None if it is up, and its broker has no such role."""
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


class Driver(ABC):
    name: str
    version: str | None = None
    protocols: Sequence[str] = ("stomp",)
    """The first is that of the client which is used unless the user chooses."""
    protocol_caveats: ClassVar[Mapping[str, Sequence[str]]] = {}
    """For each protocol, how it is served otherwise than users have it."""
    databases: Sequence[str] = ("mysql",)
    usual_topology: str | None = None
    """For a broker that lacks the suite's default."""
    dialect = StompDialect()
    client_home: Path | None = None
    """Where the jars of its own Java client are."""
    has_network_connectors = False
    index_files: Sequence[str] = ()
    """In a shared folder: those that the broker rebuilds from its journal if they are gone."""
    expectations: Path | None = None
    """The broker's known violations."""
    upgrade_to: "Driver | None" = None
    """Of another release, which any node can be switched to between two starts."""

    @property
    def workers_per_core(self) -> float:
        """Scenarios at once, unless the user chooses. A JVM takes a core for seconds to start."""
        return 1.5 if self.software().platform is Platform.JAVA else Topology.workers_per_core

    def cannot_run(self, topology: Topology) -> str | None:
        """Why the broker has no such topology, in words that follow the topology's name."""
        return None if topology.has(Trait.ONE_MASTER) else f"is not a topology of the {self.name} broker"

    def cannot_show(self, requirement: str, topology: Topology) -> str | None:
        """Why the requirement does not apply to this broker."""
        return None

    def has_one_master(self, topology: Topology) -> bool:
        """Whether it claims that only one node at a time serves. `single_master` then judges it."""
        return topology.has(Trait.ONE_MASTER)

    def nodes(self, topology: Topology, settings: Settings) -> int | None:
        """How many it must have, whatever a scenario or a schedule asks for."""
        return None

    def use_database(self, name: str) -> None:
        """Which of its `databases` the run has, for a broker that needs a library for it."""
        return

    def use_protocols(self, names: Collection[str]) -> None:
        """The same of its `protocols`."""
        return

    def prepare(self, topology: Topology, say: Callable[[str], None]) -> None:
        """Install what the broker needs, once, before any scenario."""
        return

    @abstractmethod
    def software(self) -> Software: ...

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        """The safest settings, with short periods."""
        return {}

    def own_name(self, setting: str) -> str | None:
        """Of a setting that a scenario gives by ActiveMQ's name. None skips the scenario."""
        return setting

    def enabling(self, feature: str) -> Settings:
        """What turns on a feature that is off unless a scenario needs it."""
        return {}

    def settings_for(self, requirement: str, topology: Topology) -> Settings:
        """What the broker needs turned on for that requirement alone."""
        return {}

    def features(self, topology: Topology, settings: Settings) -> Features:
        return Features()

    def small_segments(self, topology: Topology) -> Settings:
        """What makes the journal roll over, compact and clean up within seconds. Empty if nothing does."""
        return {}

    @abstractmethod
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
        known = self.default_settings(topology, scale)
        for name in settings.keys() - known.keys():
            raise SetupError(f"{name!r} is not a setting. Choose from: {', '.join(known)}")

    @abstractmethod
    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        """Write the node's configuration, and return the command that runs it in the foreground."""

    @abstractmethod
    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        """The node's `Slave` attribute, or None if it does not answer. `output` gives its latest log."""

    def is_starting_alone(self, output: Callable[[], str]) -> bool:
        """Whether a node is in a part of its start that no other node's start may overlap."""
        return False

    def has_won(self, output: str) -> bool:
        """Whether the log shows the database's lock won, for a broker that says Slave until it serves."""
        return False

    def lock_file(self, data_folder: Path) -> Path:
        """On a shared folder."""
        return data_folder / "lock"

    def advice(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        """For a failure of that requirement: each setting that is known to cause it, with the mend."""
        return []

    def close(self) -> None:
        """End whatever the driver itself has started."""
        return


@dataclass(frozen=True)
class Imported:
    """What the user's own configuration of the broker comes to."""

    topologies: tuple[Topology, ...] = ()
    """Those that it fits, the likeliest first."""
    settings: Settings = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    """What was taken, replaced, ignored and assumed."""
    database: str | None = None
    files: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    """The remarks that tell how the sandbox differs from the user's set-up."""
    diff: str = ""
    """Of the files, to mend what settings can."""
    by_hand: tuple[str, ...] = ()


@dataclass(frozen=True)
class Broker:
    """One choice of --broker. Every pytest run loads these, so leave slow imports to the functions."""

    name: str
    open: Callable[[Given, Imported], Driver]
    """From what was typed for its `flags`. It starts nothing."""
    flags: Sequence[Flag] = ()
    read_config: Callable[[Sequence[str], Settings, Given], Imported] | None = None
    """From the files of --broker-config, the settings that outrank them, and what was typed for `flags`."""
