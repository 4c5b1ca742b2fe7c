"""What a scenario needs laid out before it begins."""

from dataclasses import dataclass
from enum import Enum, auto

# Linux renews an idle lease no sooner than every 5 s, so a shorter one would end with no fault at all.
NFS_LEASE_SECONDS = 10
_LONGEST_NFS_LEASE = 120  # that nfs-ganesha accepts


def nfs_lease(scale: float) -> int:
    return min(max(round(NFS_LEASE_SECONDS * scale), NFS_LEASE_SECONDS), _LONGEST_NFS_LEASE)


class Volume(Enum):
    PLAIN = auto()
    BREAKABLE = auto()
    LOCAL_LOCKS = auto()
    """Each node's locks are invisible to the others."""


@dataclass(frozen=True)
class NfsMount:
    """How the hosts of shared-nfs mount their volume."""

    needed_version: int | None = None
    """3 or 4, if the scenario shows nothing on the other."""
    options: tuple[str, ...] = ()
    """The user's, as nfs(5) spells them."""
    lease: int = NFS_LEASE_SECONDS


@dataclass(frozen=True)
class Layout:
    nodes: int | None = None
    """None for as many as are usual on the topology."""
    started: bool = True
    volume: Volume = Volume.PLAIN
    database_replica: bool = False
    private_scheduler: bool = False
    network_connectors: bool = False
    nfs: NfsMount = NfsMount()
    database: str = "mysql"
    protocols: frozenset[str] = frozenset({"stomp"})
    """That the run's clients speak."""
