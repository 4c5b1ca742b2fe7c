"""Run as a script: ends every process of its group once its owner is gone, however the owner died.

The owner holds the other end of standard input, which the kernel closes even after `kill -9`.
It imports only the standard library, so that it starts at once.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

_REMOVAL_SECONDS = 10


def mounts_below(folder: str) -> list[str]:
    with open("/proc/self/mounts", "rb") as table:
        escaped = [line.split()[1] for line in table]
    points = [os.fsdecode(re.sub(rb"\\(\d{3})", lambda m: bytes([int(m[1], 8)]), path)) for path in escaped]
    return [point for point in points if point.startswith(folder + os.sep)]


def unmount(point: str) -> None:
    if tool := shutil.which("fusermount3") or shutil.which("fusermount"):
        subprocess.run([tool, "-u", "-z", "-q", point], check=False)


def _remove(folder: str) -> None:
    # A killed process may still finish the system call that it was in, and so make one more file.
    deadline = time.monotonic() + _REMOVAL_SECONDS
    while os.path.exists(folder) and time.monotonic() < deadline:
        for point in mounts_below(folder):
            unmount(point)
        shutil.rmtree(folder, ignore_errors=True)
        time.sleep(0.01)


def _reap(scratch: str) -> None:
    # SIGHUP comes when the owner dies while a member of the group is paused.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    os.write(sys.stdout.fileno(), b"\n")
    sys.stdin.buffer.read()
    group = os.getpgrp()
    if os.fork():
        os.wait()  # keeps the group's id in use until the kill below
        return
    os.setpgid(0, 0)
    os.killpg(group, signal.SIGKILL)
    _remove(scratch)


if __name__ == "__main__":
    _reap(sys.argv[1])
