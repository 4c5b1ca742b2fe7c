"""A way to keep several nodes as one broker: what goes where, what it promises, and how it is operated."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol, TypeVar

from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.plan import Ends, NodePlan, Site

Settings = Mapping[str, str]
"""Broker settings. Scenarios give them by ActiveMQ's names."""

KEEP_ALIVE = "lockKeepAlivePeriod"
LOCK_INTERVAL = "lockAcquireSleepInterval"


class BreakableLink(Protocol):
    def cut(self) -> AbstractContextManager[None]: ...
    def blackholed(self) -> AbstractContextManager[None]: ...


class Member(Protocol):
    """A scenario's `Node`, as far as a topology knows it."""

    name: str

    @property
    def running(self) -> bool: ...
    @property
    def store_link(self) -> BreakableLink: ...
    def launch(self) -> None: ...
    def await_up(self) -> None: ...
    def await_in_sync(self) -> None: ...
    def claims_the_role(self) -> bool: ...
    def paused(self) -> AbstractContextManager[None]: ...


N = TypeVar("N", bound=Member)


class Group(Protocol[N]):
    """A scenario's `Cluster`, as far as a topology knows it."""

    nodes: list[N]

    @property
    def timings(self) -> "Timings": ...
    @property
    def last_master(self) -> N | None: ...
    @property
    def has_one_master(self) -> bool: ...
    def start(self, *nodes: N) -> None: ...
    def start_together(self, *nodes: N) -> None: ...
    def stop(self) -> None: ...
    def recover_from(self, survivor: N) -> None: ...


class Topology(ABC):
    name: str
    traits: frozenset[str]
    guarantees: tuple[str, ...] = ("single_master",)
    """The names of the checks that it promises, beyond those that hold everywhere."""
    hazards: frozenset[str] = frozenset()
    """The names of the faults that it is known not to survive."""
    sizes: Sequence[int] = (2, 2, 3)
    """The numbers of nodes that a schedule is drawn with. The first is the usual one."""
    most_nodes = 9
    runtime = "local"
    """Unless the user chooses."""
    clients_begin_at_the_first = False
    only_for_its_brokers = False
    """`--topology=all` does not miss it in a broker that lacks it."""
    workers_per_core = 3.0
    """How many of its scenarios run at once, unless the user chooses."""

    def __repr__(self) -> str:
        return self.name

    def has(self, *traits: str) -> bool:
        return self.traits.issuperset(traits)

    @property
    def leased(self) -> bool:
        return self.has(Trait.LEASE)

    @abstractmethod
    def lay_out(self, site: Site, plans: Sequence[NodePlan]) -> list[NodePlan]:
        """Give each plan its store, and its ways to the other nodes."""

    def handover(self, timings: "Timings") -> float:
        """The longest that the others may take to notice that the master's process has died."""
        return timings.lock_cycle

    def bounds(self, timings: "Timings") -> "Timings":
        """A driver's timings, with those that belong to the store and not to any broker."""
        return timings

    def write_link(self, nodes: Sequence[str], master: str) -> Ends | None:
        """The link that each of the master's writes must cross, with the trait WRITE_LINK."""
        return None

    def start(self, nodes: Sequence[Member]) -> None:
        for batch in (nodes[:1], nodes[1:]):
            for node in batch:
                node.launch()
            for node in batch:
                node.await_up()

    def restart(self, group: Group[N]) -> None:
        group.stop()
        group.start()

    def rejoin(self, group: Group[N], down: Sequence[N]) -> None:
        group.start_together(*down)

    def bring_back(self, group: Group[N], node: N, heal_the_rest: Callable[[], None]) -> None:
        """A schedule's fault has ended this node. Other faults may be in force, so wait only if need be."""
        if not node.running:
            node.launch()

    def isolated(self, master: Member, *, asleep: bool) -> AbstractContextManager[None] | None:
        """What makes a master that lives on lose the role. None if only the loss of its lock file does."""
        return master.paused()


@dataclass(frozen=True)
class Timings:
    """In seconds. Every deadline of a scenario derives from these."""

    topology: Topology
    keep_alive: float
    lock_interval: float
    silence: float
    """How long a silent peer is believed alive: the row lock's session, a pair's link, an NFS lease."""
    recovery: float
    """The driver's allowance from winning the lock to serving, and for any one request."""
    startup: float
    scale: float

    @property
    def handover(self) -> float:
        return self.topology.handover(self)

    @property
    def takeover(self) -> float:
        return self.handover + self.recovery

    @property
    def silent_takeover(self) -> float:
        """The bound when the master goes quiet and none of its connections close."""
        return self.takeover + self.silence

    @property
    def lock_cycle(self) -> float:
        """Long enough for every node to have looked at the lock at least once."""
        return self.lock_interval + self.keep_alive
