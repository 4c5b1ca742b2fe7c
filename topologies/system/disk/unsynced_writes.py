"""Remembers how to undo each write to a file since its last fsync."""

import os


class UnsyncedWrites:
    def __init__(self, descriptor: int) -> None:
        # A descriptor of its own follows the file through close, rename and unlink.
        self._descriptor = os.open(f"/proc/self/fd/{descriptor}", os.O_RDWR)
        self._synced_size = os.fstat(descriptor).st_size
        self._overwritten: list[tuple[int, bytes]] = []
        self._bytes = 0

    def before_change(self, offset: int, length: int) -> None:
        self._bytes += length
        if offset < self._synced_size:
            old = os.pread(self._descriptor, min(length, self._synced_size - offset), offset)
            self._overwritten.append((offset, old))

    def undo(self) -> int:
        """Put the file back as it was last synced. Returns how many bytes of changes vanished."""
        os.ftruncate(self._descriptor, self._synced_size)
        for offset, old in reversed(self._overwritten):
            os.pwrite(self._descriptor, old, offset)
        self.keep()
        return self._bytes

    def keep(self) -> None:
        os.close(self._descriptor)
