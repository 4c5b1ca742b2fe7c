"""What every locker does."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple


class Grant(NamedTuple):
    epoch: int = 0  # what fences the store's writes; 0 where the store is guarded by a lock on its files
    deadline: float = math.inf  # the monotonic time until which nobody else can have the lock
    segment: int | None = None  # the journal's newest, which a file locker has locked; 0 if there is none


class Busy(NamedTuple):
    holder: str
    retry_in: float


class Locker(ABC):
    """Calls block, come from one thread, and raise StoreError."""

    in_sync = False

    @abstractmethod
    def try_acquire(self) -> Grant | Busy: ...

    @abstractmethod
    def keep_alive(self) -> float:
        """Confirm that the lock is still held, and return the new deadline."""

    @abstractmethod
    def release(self) -> None:
        """Let another node have the lock now."""

    def step_down(self) -> None:
        """The term is over, and the node will try for another."""
        self.release()

    def alarm(self) -> int | None:
        """A descriptor that turns readable between keep-alives only if the lock is gone."""
        return None

    def interrupt(self) -> None:  # noqa: B027
        """From any thread: end a `try_acquire` that would otherwise last."""


def safe_deadline(asked_at: float, lifetime: float, keep_alive_period: float) -> float:
    """A little before the lock can expire, to leave time for closing the client port."""
    return asked_at + lifetime - min(0.1, lifetime / 20, (lifetime - keep_alive_period) / 4)
