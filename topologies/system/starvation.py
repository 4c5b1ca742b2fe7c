"""For how long a process has been ready to run, and given no processor."""

import os
from contextlib import suppress


class Starvation:
    def __init__(self, pid: int) -> None:
        self._tasks = f"/proc/{pid}/task"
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
            for thread in os.listdir(self._tasks):
                with (
                    suppress(OSError, IndexError),
                    open(f"{self._tasks}/{thread}/schedstat", "rb", 0) as file,
                ):
                    waits[thread] = int(file.read(80).split()[1])
        return waits
