"""The high-availability settings of one node, each with the line that it comes from."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Generic, TypeVar

from onemaster.topologies.brokers.activemq.xml.engines import UNKNOWN, Engine
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.kinds.pure_pair import PURE
from onemaster.topologies.kinds.shared_database import DB_LOCK, LEASE_DB
from onemaster.topologies.kinds.shared_folder import SHARED_FILE

T = TypeVar("T")

HOST_NAME = "<host name>"
"""Stands for a name that differs on each node. No brokerName can be spelled so."""


@dataclass(frozen=True)
class Doubt:
    """Why the file alone does not tell a value, and what would."""

    file: str
    line: int
    reason: str
    fix: str


class Undecided(Exception):
    def __init__(self, doubt: Doubt) -> None:
        super().__init__(f"{doubt.file}:{doubt.line}: {doubt.reason}")
        self.doubt = doubt


@dataclass(frozen=True)
class Setting(Generic[T]):
    name: str
    line: int
    """For a default, the line of the element that could set it."""
    content: T | Doubt
    given: bool = True
    text: str = ""
    """As written, with the placeholders that have values filled in."""

    @property
    def known(self) -> bool:
        return not isinstance(self.content, Doubt)

    @property
    def value(self) -> T:
        """Raises `Undecided` if it is not known, so that no caller can take an unknown for a default."""
        if isinstance(self.content, Doubt):
            raise Undecided(self.content)
        return self.content

    def __str__(self) -> str:
        shown = str(self.value).lower() if isinstance(self.value, bool) else self.value
        return f"{self.name}={shown}" + ("" if self.given else " (the default)")


class StoreKind(Enum):
    FILES = "a KahaDB store"
    JDBC = "a JDBC store"
    MEMORY = "no persistent store"


class LockKind(Enum):
    FILE = "a file lock"
    ROW = "a row lock"
    LEASE = "a database lease"


class HandlerKind(Enum):
    DEFAULT = "defaultIOExceptionHandler"
    LEASE = "leaseLockerIOExceptionHandler"
    JDBC = "jDBCIOExceptionHandler"


@dataclass(frozen=True)
class Database:
    line: int
    engine: Engine = UNKNOWN
    embedded: bool = False
    on_loopback: bool = False
    socket_timeout: int | None = 0
    """In milliseconds. 0 if none shows, and None if one does but its length is not known."""
    idle_limit: int = 0
    """After how many milliseconds of silence the file has the database end a session; 0 if it does not."""
    auto_commit: Setting[bool] | None = None
    address: str | None = field(default=None, repr=False)
    """Its URL up to the options, if the file tells it. Only for comparing: it may hold a password."""
    schema: str | None = field(default=None, repr=False)
    """What else decides which tables a name means; None if it is not known."""


@dataclass(frozen=True)
class Misorder:
    """A property that is set too early to see another."""

    line: int
    early: str
    late: str
    is_attribute: bool = False


@dataclass(frozen=True)
class Locker:
    kind: LockKind
    line: int
    interval: Setting[int]
    overridden_interval: int | None
    """The line of an interval on the adapter that this locker's arrival discards."""
    interval_is_adapters: bool
    directory: Setting[str]
    inherits_directory: bool
    """Whether its store is given a directory by another, and so only after the locker has copied it."""
    fail_if_locked: Setting[bool]
    holder: Setting[str]
    max_clock_difference: Setting[int]
    gives_up_on_error: Setting[bool]
    table: Setting[str]
    database: Database | None
    misorders: tuple[Misorder, ...]
    """Why it has another data source than the file seems to give it."""


@dataclass(frozen=True)
class Locking:
    element: str
    """The adapter that takes these settings."""
    enabled: Setting[bool]
    keep_alive: Setting[int]
    stop_on_error: Setting[bool]
    locker: Setting[Locker]
    guarded_directory: Setting[str]


@dataclass(frozen=True)
class Store:
    kind: StoreKind
    line: int
    locking: Locking | None = None
    directories: tuple[Setting[str], ...] = ()
    syncs: tuple[Setting[bool], ...] = ()
    """For each journal, whether every write is synced before it is confirmed."""
    database: Database | None = None
    table: Setting[str] | None = None
    indexes: tuple[Setting[str], ...] = ()
    """The directories of indexes that are kept apart from their journals."""
    misorders: tuple[Misorder, ...] = ()


@dataclass(frozen=True)
class Handler:
    kind: HandlerKind
    ignores_all: Setting[bool]
    ignores_no_space: Setting[bool]
    no_space_message: Setting[str]
    ignores_sql: Setting[bool]
    sql_message: Setting[str]
    pauses_connectors: Setting[bool]


@dataclass(frozen=True)
class Scheduler:
    enabled: Setting[bool]
    directory: Setting[str]
    """If not given, it derives from the data directory and the broker's name."""
    in_memory: bool = False
    purges: Setting[bool] | None = None
    has_own_store: bool = False
    """Whether the file defines its store, which then takes no notice of schedulerDirectory."""


@dataclass(frozen=True)
class Replication:
    """The slave's side of pure master/slave. Nothing in the master's file shows it."""

    name: str
    line: int
    shutdown_on_master_failure: Setting[bool]


@dataclass(frozen=True)
class Note:
    """Something assumed or unseen, which the user should know and no rule turns on."""

    file: str
    line: int
    message: str


@dataclass(frozen=True)
class BrokerConfig:
    file: str
    line: int
    name: Setting[str]
    persistent: Setting[bool]
    deletes_on_startup: Setting[bool]
    store: Setting[Store]
    written_store: Setting[Store]
    """The same, but for a broker that is not persistent, and so ignores it."""
    handler: Setting[Handler]
    scheduler: Scheduler
    replication: Replication | None
    notes: tuple[Note, ...]

    @property
    def locking(self) -> Locking | None:
        """None if the node takes no lock."""
        locking = self.store.value.locking
        return locking if locking and locking.enabled.value else None

    @property
    def topology(self) -> Topology | None:
        """None for a pairing that no topology covers. A path does not show NFS, so that is shared-file."""
        if self.replication:
            return PURE
        if not self.persistent.value or self.locking is None:
            return None
        return TOPOLOGY_OF.get((self.store.value.kind, self.locking.locker.value.kind))


TOPOLOGY_OF = {
    (StoreKind.FILES, LockKind.FILE): SHARED_FILE,
    (StoreKind.JDBC, LockKind.ROW): DB_LOCK,
    (StoreKind.JDBC, LockKind.LEASE): LEASE_DB,
}
