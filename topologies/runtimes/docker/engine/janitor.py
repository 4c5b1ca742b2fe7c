"""A process that removes its owner's containers, networks and volumes if the owner dies.

The owner holds the other end of its standard input, which the kernel closes even after `kill -9`. It does
the job of testcontainers' Ryuk, whose image cannot be had where no registry is reachable.
"""

import atexit
import functools
import subprocess
import sys
import threading
from contextlib import suppress

from onemaster.core.errors import HarnessError
from onemaster.topologies.runtimes.docker.engine.ownership import OWNER_LABEL, remove_owned, this_process

_DISMISSAL = b"all is removed"
_first_use = threading.Lock()


def labels() -> dict[str, str]:
    """For all that this process makes in the engine. Whatever bears them ends with this process."""
    with _first_use:
        _hire()
    return {OWNER_LABEL: this_process()}


@functools.cache
def _hire() -> None:
    janitor = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, this_process()],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of Ctrl-C, and of a kill of the owner's whole group
    )
    atexit.register(_dismiss, janitor)


def _dismiss(janitor: "subprocess.Popen[bytes]") -> None:
    with suppress(HarnessError):  # the janitor then tries too, and after it the next run
        remove_owned(this_process().__eq__)
        janitor.communicate(_DISMISSAL)


if __name__ == "__main__" and sys.stdin.buffer.read() != _DISMISSAL:
    remove_owned(sys.argv[1].__eq__)
