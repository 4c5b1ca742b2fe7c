"""What a broker can do beyond plain sends and acks, and so what the suite may ask of it."""

from dataclasses import dataclass
from enum import StrEnum, auto


class Feature(StrEnum):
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
    EXPIRY = auto()
    """A message that is past its `expires` time moves to the dead-letter queue."""


@dataclass(frozen=True)
class Features:
    offered: frozenset[Feature] = frozenset(Feature)
    apart: frozenset[Feature] = frozenset()
    """Known to break under faults. In the ordinary load they would fail every scenario, and hide the rest."""

    @property
    def ordinary(self) -> frozenset[Feature]:
        return self.offered - self.apart
