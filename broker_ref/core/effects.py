"""What the core asks of the world."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from onemaster.broker_ref.stores.contract import Operation


@dataclass(slots=True)
class Transmit:
    connection: int
    data: bytes


@dataclass(slots=True)
class Close:
    """Close the connection, after what was transmitted."""

    connection: int


@dataclass(slots=True)
class KeepHeartBeats:
    """Periods in milliseconds; 0 for none."""

    connection: int
    send_every: int
    expect_every: int


@dataclass(slots=True)
class Write:
    """Store all of these or none, after every earlier Write, and then call `Broker.stored`."""

    operations: Sequence[Operation]
    size: int


@dataclass(slots=True)
class Read:
    """Hand the answer of `Store.read` to `then`."""

    ids: Sequence[int]
    then: Callable[[Mapping[int, bytes | None]], None]


@dataclass(slots=True)
class Wake:
    """Call `Broker.release_due` after this many milliseconds. Replaces any earlier Wake."""

    after: int


Effect = Transmit | Close | KeepHeartBeats | Write | Read | Wake
