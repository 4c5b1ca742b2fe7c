"""What the harness must be told about a broker."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from onemaster.topologies.catalog import Settings, Timings, Topology
from onemaster.topologies.ports import Address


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
    replication: Address | None = None
    """Where a pure master listens for its slave."""
    master: Address | None = None
    """Where a pure slave finds its master."""


@dataclass(frozen=True)
class RoleReport:
    """What a node says of itself. Never evidence of who is master."""

    slave: bool
    in_sync: bool = False


@dataclass(frozen=True)
class StompDialect:
    """The names that STOMP leaves to each broker. The defaults are ActiveMQ's."""

    queue_prefix: str = "/queue/"
    topic_prefix: str = "/topic/"
    dead_letter_queue: str = "/queue/ActiveMQ.DLQ"
    prefetch_header: str = "activemq.prefetchSize"
    subscription_header: str = "activemq.subscriptionName"
    delay_header: str = "AMQ_SCHEDULED_DELAY"


class Driver(Protocol):
    name: str
    dialect: StompDialect
    has_network_connectors: bool
    expectations: Path | None
    """The broker's known violations."""

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        """The safest settings, with short periods."""

    def timings(self, topology: Topology, settings: Settings, scale: float) -> Timings: ...

    def validate(self, topologies: Sequence[Topology]) -> None:
        """Raise SetupError, listing the valid choices, if the broker as chosen cannot run on these."""

    def validate_settings(self, topology: Topology, settings: Settings, scale: float) -> None:
        """Raise SetupError, listing the valid choices, if these cannot be laid over the defaults."""

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        """Write the node's configuration, and return the command that runs it in the foreground."""

    def role(self, plan: NodePlan) -> RoleReport | None:
        """The node's `Slave` attribute, or None if it does not answer."""

    def lock_file(self, data_folder: Path) -> Path: ...
