"""One unbroken spell as master."""

import asyncio
import math
import time

from onemaster.broker_ref.errors import LockLost


class Term:
    """Ends at its first error, or when the monotonic `deadline` passes with no renewal."""

    def __init__(self, deadline: float) -> None:
        self._loop = asyncio.get_running_loop()
        self._ended = asyncio.Event()
        self._cause: Exception | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._deadline = deadline
        self._watch_deadline()

    def in_force(self) -> bool:
        """Asked before every step: a node that wakes from a pause may see a client before it sees a timer."""
        if self._cause is None and time.monotonic() >= self._deadline:
            self.end(LockLost("the lock was not renewed in time"))
        return self._cause is None

    def extend(self, deadline: float) -> None:
        self._deadline = deadline

    def end(self, cause: Exception) -> None:
        if self._cause is None:
            self._cause = cause
            self._ended.set()
            if self._timer:
                self._timer.cancel()

    def end_from_thread(self, cause: Exception) -> None:
        self._loop.call_soon_threadsafe(self.end, cause)

    async def ended(self) -> Exception:
        await self._ended.wait()
        assert self._cause is not None
        return self._cause

    def _watch_deadline(self) -> None:
        if self.in_force() and self._deadline < math.inf:
            delay = max(self._deadline - time.monotonic(), 0.001)
            self._timer = self._loop.call_later(delay, self._watch_deadline)
