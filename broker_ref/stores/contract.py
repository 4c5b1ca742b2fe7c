"""What every store does.

A store holds entries: an id, the name of a mailbox, a payload. Messages, scheduled messages and durable
subscriptions are all entries, so a store knows nothing of STOMP.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field

SCHEDULE = "schedule"
SUBSCRIPTIONS = "subscriptions"

READ_BYTES = 1024 * 1024
_CLOCK_READING_LIFE = 60.0


@dataclass(slots=True)
class Put:
    id: int
    mailbox: str
    payload: bytes
    due: int = 0  # by the store's clock; only in the SCHEDULE mailbox


@dataclass(slots=True)
class Remove:
    id: int


Operation = Put | Remove


@dataclass
class Contents:
    """What a new master finds. Payloads stay in the store."""

    epoch: int  # above that of every earlier master of this store
    mailboxes: dict[str, list[int]] = field(default_factory=dict)  # ids, ascending
    schedule: dict[int, int] = field(default_factory=dict)  # id -> due


class StoreClock:
    """The store's time in milliseconds since 1970, which all nodes share whatever their own clocks say.

    A reading takes time, so the present is known only between two bounds.
    """

    def __init__(self) -> None:
        self._offsets = (0.0, 0.0)
        self._read_at = -_CLOCK_READING_LIFE

    def set(self, reading: int, asked_at: float, resolution: int = 1) -> None:
        """Take a `reading` that was made between the monotonic time `asked_at` and now."""
        self._read_at = time.monotonic()
        self._offsets = (reading - self._read_at * 1000, reading + resolution - asked_at * 1000)

    def is_stale(self) -> bool:
        return time.monotonic() - self._read_at >= _CLOCK_READING_LIFE

    def earliest(self) -> int:
        return int(time.monotonic() * 1000 + self._offsets[0])

    def latest(self) -> int:
        return int(time.monotonic() * 1000 + self._offsets[1]) + 1


class Store(ABC):
    """One master's use of a store. Calls block, come from one thread, and raise StoreError.

    After an error the only call left is `close`: the next master finds out what was stored.
    """

    clock: StoreClock
    in_sync = False

    @abstractmethod
    def recover(self) -> Contents: ...

    @abstractmethod
    def write(self, operations: Sequence[Operation]) -> None:
        """Store all of them or none, durably. Removing what is not there is no error."""

    @abstractmethod
    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        """Payloads, in the order asked, until READ_BYTES is passed. None for an entry that is not there."""

    @abstractmethod
    def close(self) -> None: ...

    def interrupt(self) -> None:  # noqa: B027
        """From any thread: make a call that waits for the network fail now."""


class StoreWrapper(Store):
    """Passes everything on; a subclass changes one thing."""

    def __init__(self, inner: Store) -> None:
        self.inner = inner
        self.clock = inner.clock

    def recover(self) -> Contents:
        return self.inner.recover()

    def write(self, operations: Sequence[Operation]) -> None:
        self.inner.write(operations)

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        return self.inner.read(ids)

    def close(self) -> None:
        self.inner.close()

    def interrupt(self) -> None:
        self.inner.interrupt()
