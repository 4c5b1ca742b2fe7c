"""What the parts of a run have, and so what a requirement may need. A plug-in's own are plain strings."""

from collections.abc import Set
from dataclasses import dataclass
from enum import StrEnum, auto


class Trait(StrEnum):
    """Of a topology. A requirement does not apply where one that it needs is missing."""

    ONE_MASTER = auto()
    LOCK = auto()
    """Any number of nodes contend for a lock in a store that they share."""
    LEASE = auto()
    ROW_LOCK = auto()
    DATABASE = auto()
    SHARED_FOLDER = auto()
    LOCAL_FOLDER = auto()
    """The shared folder and its locks are one kernel's."""
    NFS = auto()
    PAIR = auto()
    """A master copies to one slave, and no third party says which of them is alive."""
    STORE_LINK = auto()
    WRITE_LINK = auto()
    """Each write crosses a link before it is confirmed."""
    JOURNAL = auto()
    """The broker keeps messages in files."""
    BREAKABLE_DISK = auto()
    STEPPABLE_CLOCKS = auto()
    MESH = auto()
    """Each node has a store of its own, and reaches the others over a network that can be cut anywhere."""


class Feature(StrEnum):
    """Of a broker and a client. A scenario skips where one that it needs is missing."""

    HEADERS = auto()
    """Standard and custom headers are passed on unchanged."""
    CUMULATIVE_ACKS = auto()
    TRANSACTIONS = auto()
    TRANSACTED_ACKS = auto()
    DURABLE_SUBSCRIPTIONS = auto()
    UNSUBSCRIBING = auto()
    """UNSUBSCRIBE with a durable subscription's name deletes it."""
    SCHEDULING = auto()
    REJECTION = auto()
    """One NACK moves a message to the dead-letter queue."""
    TRANSACTED_REJECTION = auto()
    EXPIRY = auto()
    """A message that is past its `expires` time moves to the dead-letter queue."""


UPGRADE = "upgrade"
"""The feature of a driver that has an `upgrade_to`."""
MAJORITY = "majority"
"""The feature of a broker whose every node takes clients, for as long as it is among a majority."""


@dataclass(frozen=True)
class Features:
    offered: frozenset[str] = frozenset(Feature)
    apart: frozenset[str] = frozenset()
    """Known to break under faults. In the ordinary load they would fail every scenario, and hide the rest."""

    @property
    def ordinary(self) -> frozenset[str]:
        return self.offered - self.apart

    def through(self, clients: Set[str]) -> "Features":
        """A `Feature` takes both the broker and the client. Any other takes only the one that names it."""
        one_sided = {each for each in self.offered ^ clients if each not in set(Feature)}
        return Features(self.offered & clients | one_sided, self.apart)
