"""Holds a broker at the moment when it opens its store, with Linux's file leases."""

import fcntl
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from onemaster.core.errors import HarnessError


@contextmanager
def opening_blocked(files: Iterable[Path]) -> Iterator[Callable[[], bool]]:
    """Block every open() of the files. The result tells whether one is waiting.

    A file that some process already has open cannot be held, and is left out.
    """
    with ExitStack() as stack:
        held = []
        for file in files:
            descriptor = os.open(file, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            # The holder is signalled when someone waits. The default, SIGIO, would kill it.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
            except OSError:
                continue
            held.append(descriptor)
        if not held:
            raise HarnessError("no file of the store could be held, so recovery cannot be caught")
        yield lambda: any(fcntl.fcntl(each, fcntl.F_GETLEASE) != fcntl.F_WRLCK for each in held)
