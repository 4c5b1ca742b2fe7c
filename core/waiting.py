"""Waits with a monotonic deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

from onemaster.core.errors import HarnessError

T = TypeVar("T")


def poll(look: Callable[[], T | None], seconds: float, every: float = 0.005) -> T | None:
    """Return the first truthy thing that `look` gives, or None once the time is up.

    The last look comes after the deadline, so a caller that was descheduled does not miss its answer.
    """
    deadline = time.monotonic() + seconds
    while True:
        overdue = time.monotonic() >= deadline
        if seen := look():
            return seen
        if overdue:
            return None
        time.sleep(every)


def wait_for(
    what: str,
    look: Callable[[], T | None],
    seconds: float,
    last_seen: Callable[[], object] | None = None,
    every: float = 0.005,
) -> T:
    if seen := poll(look, seconds, every):
        return seen
    detail = f"; last seen: {last_seen()}" if last_seen else ""
    raise HarnessError(f"waited {seconds:.1f} s for {what}{detail}")
