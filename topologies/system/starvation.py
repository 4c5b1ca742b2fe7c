"""For how long a process has been ready to run, and given no processor."""

import os
from contextlib import suppress
from pathlib import Path


class Starvation:
    def __init__(self, pid: int) -> None:
        self._pid = pid
        self._by_thread: dict[str, int] = {}
        self._nanoseconds = 0

    def seconds(self) -> float:
        """In all. Between two looks, the thread that waited longest counts: a JVM's first does no work."""
        waits = self._read()
        self._nanoseconds += max((wait - self._by_thread.get(id, 0) for id, wait in waits.items()), default=0)
        self._by_thread = waits
        return self._nanoseconds / 1e9

    def _read(self) -> dict[str, int]:
        waits = {}
        with suppress(OSError):  # the process has ended
            for thread in self._threads():
                with suppress(OSError, IndexError), open(f"{thread}/schedstat", "rb", 0) as file:
                    waits[thread] = int(file.read(80).split()[1])
        return waits

    def _threads(self) -> list[str]:
        tasks = f"/proc/{self._pid}/task"
        return [f"{tasks}/{thread}" for thread in os.listdir(tasks)]


class FamilyStarvation(Starvation):
    """Of a server that has child processes where others have threads."""

    def _threads(self) -> list[str]:
        return [f"/proc/{pid}" for pid in (self._pid, *children_of(self._pid))]


def children_of(pid: int) -> list[int]:
    """Those of its first thread."""
    return list(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
