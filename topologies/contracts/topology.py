"""The high-availability set-ups, and the time that each may take to fail over."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto

Settings = Mapping[str, str]
"""Broker settings, by ActiveMQ's names."""

KEEP_ALIVE = "lockKeepAlivePeriod"
LOCK_INTERVAL = "lockAcquireSleepInterval"

# Linux renews an idle lease no sooner than every 5 s, so a shorter one would end with no fault at all.
NFS_LEASE_SECONDS = 10
_LONGEST_NFS_LEASE = 120  # that nfs-ganesha accepts
_GUEST_SLOWNESS = 4  # a start is mostly system calls and page faults, which user-mode Linux emulates


class Store(Enum):
    DATABASE = auto()
    SHARED_FOLDER = auto()
    REPLICATED = auto()


@dataclass(frozen=True)
class Topology:
    name: str
    letter: str
    store: Store
    leased: bool = False


SHARED_FILE = Topology("shared-file", "F", Store.SHARED_FOLDER)
SHARED_NFS = Topology("shared-nfs", "N", Store.SHARED_FOLDER)
DB_LOCK = Topology("db-lock", "D", Store.DATABASE)
LEASE_DB = Topology("lease-db", "L", Store.DATABASE, leased=True)
PURE = Topology("pure-master-slave", "P", Store.REPLICATED)

TOPOLOGIES = {topology.name: topology for topology in (LEASE_DB, DB_LOCK, SHARED_FILE, SHARED_NFS, PURE)}


def nfs_lease(scale: float) -> int:
    return min(max(round(NFS_LEASE_SECONDS * scale), NFS_LEASE_SECONDS), _LONGEST_NFS_LEASE)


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

    def with_the_store(self) -> "Timings":
        """A driver's timings, with those that belong to the store and not to any broker."""
        if self.topology is not SHARED_NFS:
            return self
        # The server counts in whole seconds, and looks for ended leases twice in each.
        return replace(self, silence=1.5 * nfs_lease(self.scale) + 1, startup=_GUEST_SLOWNESS * self.startup)

    @property
    def handover(self) -> float:
        """The longest that a waiting slave may take to notice that the master's process has died."""
        if self.topology.leased:
            return 2 * self.lock_interval
        if self.topology.store is Store.REPLICATED:
            return self.silence
        return self.lock_interval + self.keep_alive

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
