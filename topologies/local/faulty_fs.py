"""Run as a program: a FUSE view of a folder that can fill up, give I/O errors and lose power.

It takes one command a line on standard input, and answers each with its counters as JSON.
It leaves locks to the kernel, which keeps them per mount: two mounts of a folder do not exclude each other.
"""

import errno
import json
import os
import sys
import threading
from typing import Any

import mfusepy

from onemaster.topologies.local.unsynced_writes import UnsyncedWrites
from onemaster.topologies.runtime import DiskFault

_STAT_FIELDS = ("st_mode", "st_ino", "st_nlink", "st_uid", "st_gid", "st_size", "st_blocks")
_STATVFS_FIELDS = (
    "f_bsize",
    "f_frsize",
    "f_blocks",
    "f_bfree",
    "f_bavail",
    "f_files",
    "f_ffree",
    "f_namemax",
)


class FaultyFileSystem:
    use_ns = True

    def __init__(self, root: str) -> None:
        self._root = root
        self._mutex = threading.Lock()
        self._unsynced: dict[int, UnsyncedWrites] = {}
        self._flags: dict[int, int] = {}
        self._fault: DiskFault | None = None
        self._counters = {"writes": 0, "refused": 0, "vanished": 0}

    def obey(self, command: str) -> dict[str, int]:
        with self._mutex:
            if command == "lose-power":
                self._counters["vanished"] = sum(writes.undo() for writes in self._unsynced.values())
                self._unsynced.clear()
            elif command == "heal":
                self._fault = None
            else:
                self._fault = DiskFault(command)
                self._counters["refused"] = 0
            return dict(self._counters)

    def write(self, path: str, data: bytes, offset: int, fh: int) -> int:
        with self._mutex:
            if self._fault is DiskFault.WRITE_ERROR:
                raise self._refusal(errno.EIO)
            if self._fault is DiskFault.FULL:
                if self._counters["refused"] or len(data) < 2:
                    raise self._refusal(errno.ENOSPC)
                # The last free space takes part of one write, which leaves a torn record.
                self._counters["refused"] += 1
                data = data[: len(data) // 2]
            if self._flags[fh] & os.O_APPEND:
                offset = os.fstat(fh).st_size
            self._counters["writes"] += 1
            self._pending(fh).before_change(offset, len(data))
            written = os.pwrite(fh, data, offset)
            if self._flags[fh] & os.O_DSYNC:
                self._sync(fh)
            return written

    def fsync(self, path: str, datasync: int, fh: int) -> int:
        with self._mutex:
            self._sync(fh)
        return 0

    def truncate(self, path: str, length: int, fh: int | None = None) -> int:
        with self._mutex, open(self._root + path, "r+b") as file:
            self._truncate(file.fileno(), length)
        return 0

    def open(self, path: str, flags: int, mode: int = 0o600) -> int:
        handled_here = os.O_APPEND | os.O_TRUNC | os.O_SYNC | os.O_DIRECT
        fh = os.open(self._root + path, flags & ~handled_here, mode)
        self._flags[fh] = flags
        if flags & os.O_TRUNC:
            with self._mutex:
                self._truncate(fh, 0)
        return fh

    def create(self, path: str, mode: int, flags: int) -> int:
        return self.open(path, flags | os.O_CREAT, mode)

    def read(self, path: str, size: int, offset: int, fh: int) -> bytes:
        return os.pread(fh, size, offset)

    def release(self, path: str, fh: int) -> None:
        del self._flags[fh]
        os.close(fh)

    def getattr(self, path: str, fh: int | None = None) -> dict[str, Any]:
        stat = os.lstat(self._root + path)
        times = {f"st_{name}": getattr(stat, f"st_{name}_ns") for name in ("atime", "mtime", "ctime")}
        return {name: getattr(stat, name) for name in _STAT_FIELDS} | times

    def statfs(self, path: str) -> dict[str, int]:
        stat = os.statvfs(self._root)
        return {name: getattr(stat, name) for name in _STATVFS_FIELDS}

    def readdir(self, path: str, fh: int) -> list[tuple[str, dict[str, Any], int]]:
        # Each needs its inode number, because the C library skips an entry that has none.
        names = (".", "..", *os.listdir(self._root + path))
        return [(name, self.getattr(f"{path}/{name}"), 0) for name in names]

    def mkdir(self, path: str, mode: int) -> None:
        os.mkdir(self._root + path, mode)

    def rmdir(self, path: str) -> None:
        os.rmdir(self._root + path)

    def unlink(self, path: str) -> None:
        os.unlink(self._root + path)

    def rename(self, old: str, new: str) -> None:
        os.rename(self._root + old, self._root + new)

    def chmod(self, path: str, mode: int) -> None:
        os.chmod(self._root + path, mode)

    def utimens(self, path: str, times: tuple[int, int] | None = None) -> None:
        if times:
            os.utime(self._root + path, ns=times)
        else:
            os.utime(self._root + path)

    def _pending(self, fh: int) -> UnsyncedWrites:
        inode = os.fstat(fh).st_ino
        if inode not in self._unsynced:
            self._unsynced[inode] = UnsyncedWrites(fh)
        return self._unsynced[inode]

    def _truncate(self, fh: int, length: int) -> None:
        self._pending(fh).before_change(length, max(0, os.fstat(fh).st_size - length))
        os.ftruncate(fh, length)

    def _sync(self, fh: int) -> None:
        writes = self._unsynced.pop(os.fstat(fh).st_ino, None)
        if self._fault is DiskFault.SYNC_ERROR:
            if writes:
                writes.undo()
            raise self._refusal(errno.EIO)
        if writes:
            writes.keep()

    def _refusal(self, code: int) -> OSError:
        self._counters["refused"] += 1
        return OSError(code, os.strerror(code))


def _take_commands(file_system: FaultyFileSystem) -> None:
    for line in sys.stdin:
        print(json.dumps(file_system.obey(line.strip())), flush=True)


def _serve(root: str, mount_point: str) -> None:
    file_system = FaultyFileSystem(root)
    threading.Thread(target=_take_commands, args=(file_system,), daemon=True).start()
    # No cache may stand between a broker and the fault.
    uncached = {"direct_io": True, "attr_timeout": 0, "entry_timeout": 0, "negative_timeout": 0}
    mfusepy.FUSE(file_system, mount_point, foreground=True, nothreads=True, use_ino=True, **uncached)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
