"""Run as a program: a FUSE view of a folder that can fill up, give I/O errors, hang and lose power.

It takes one command a line on standard input, and answers each with its counters as JSON.
It leaves locks to the kernel, which keeps them per mount: two mounts of a folder do not exclude each other.
"""

import errno
import json
import os
import re
import signal
import sys
import threading
from pathlib import Path
from typing import Any

import mfusepy

from onemaster.topologies.contracts.runtime import DiskFault
from onemaster.topologies.system.disk.unsynced_names import UnsyncedNames
from onemaster.topologies.system.disk.unsynced_writes import UnsyncedWrites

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
_LOOK_SECONDS = 0.01


class FaultyFileSystem:
    use_ns = True

    def __init__(self, root: str) -> None:
        self._root = root
        self._mutex = threading.Condition()
        self._names = UnsyncedNames()
        self._unsynced: dict[int, UnsyncedWrites] = {}
        self._flags: dict[int, int] = {}
        self._fault: DiskFault | None = None
        self._reads_fail = False
        self._failed_places: set[tuple[int, int]] | None = None
        """Inodes and offsets, if each is to fail only once."""
        self._tear_at: int | None = None
        self._shortened: set[int] | None = None
        """The open files whose last write was cut short, if writes are to be."""
        self._syncs_left: int | None = None
        self._hung = False
        self._counters = {"writes": 0, "refused": 0, "vanished": 0}

    def obey(self, line: str) -> dict[str, int]:
        command, _, argument = line.partition(" ")
        with self._mutex:
            if command == "lose-power":
                self._lose_power(names=argument == "names")
            elif command == "heal":
                self._fault = self._tear_at = self._shortened = self._syncs_left = None
                self._reads_fail = self._hung = False
                self._mutex.notify_all()
            elif command != "look":
                self._arm(command, argument)
            return dict(self._counters)

    def write(self, path: str, data: bytes, offset: int, fh: int) -> int:
        with self._mutex:
            self._wait_while_hung()
            if self._fault is DiskFault.WRITE_ERROR:
                raise self._refusal(errno.EIO)
            if self._fault is DiskFault.FULL:
                if self._counters["refused"] or len(data) < 2:
                    raise self._refusal(errno.ENOSPC)
                # The last free space takes part of one write, which leaves a torn record.
                self._counters["refused"] += 1
                data = data[: len(data) // 2]
            if self._shortened is not None and len(data) > 1:
                self._shortened ^= {fh}
                if fh in self._shortened:
                    self._counters["refused"] += 1
                    data = data[: len(data) // 2]
            if self._flags[fh] & os.O_APPEND:
                offset = os.fstat(fh).st_size
            self._counters["writes"] += 1
            # Zeros are how brokers reserve room, and half of them is no torn record.
            if self._tear_at is not None and len(data) > abs(self._tear_at) and any(data):
                self._store(fh, data[: self._tear_at], offset)
                self._unsynced.pop(os.fstat(fh).st_ino).keep()
                self._hang()
            written = self._store(fh, data, offset)
            if self._flags[fh] & os.O_DSYNC:
                self._sync(fh)
            return written

    def fsync(self, path: str, datasync: int, fh: int) -> int:
        with self._mutex:
            self._sync(fh)
        return 0

    def fsyncdir(self, path: str, datasync: int, fh: int) -> int:
        with self._mutex:
            self._count_sync()
            self._names.keep(Path(self._root + path))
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
        self._before_renaming(path)
        return self.open(path, flags | os.O_CREAT, mode)

    def read(self, path: str, size: int, offset: int, fh: int) -> bytes:
        with self._mutex:
            if self._reads_fail:
                if self._failed_places is None:
                    raise self._refusal(errno.EIO)
                if (place := (os.fstat(fh).st_ino, offset)) not in self._failed_places:
                    self._failed_places.add(place)
                    raise self._refusal(errno.EIO)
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
        self._before_renaming(path)
        os.mkdir(self._root + path, mode)

    def rmdir(self, path: str) -> None:
        self._before_renaming(path)
        os.rmdir(self._root + path)

    def unlink(self, path: str) -> None:
        self._before_renaming(path)
        os.unlink(self._root + path)

    def rename(self, old: str, new: str) -> None:
        source, target = Path(self._root + old), Path(self._root + new)
        if not source.is_dir():
            self._before_renaming(old, new)
        with self._mutex:
            if source.rename(target).is_dir():
                self._names.folder_moved(source, target)

    def chmod(self, path: str, mode: int) -> None:
        os.chmod(self._root + path, mode)

    def utimens(self, path: str, times: tuple[int, int] | None = None) -> None:
        if times:
            os.utime(self._root + path, ns=times)
        else:
            os.utime(self._root + path)

    def _arm(self, command: str, argument: str) -> None:
        self._counters["refused"] = 0
        if command == "tear":
            self._tear_at = int(argument)
        elif command == "shorten":
            self._shortened = set()
        elif command == "hang":
            self._syncs_left = int(argument)
        elif command == "read-error":
            self._reads_fail, self._failed_places = True, set() if argument == "once" else None
        else:
            self._fault = DiskFault(command)

    def _lose_power(self, *, names: bool) -> None:
        self._counters["vanished"] = sum(writes.undo() for writes in self._unsynced.values())
        self._unsynced.clear()
        if names:
            self._names.undo()
        self._names.keep_all()

    def _before_renaming(self, *paths: str) -> None:
        """Before a name is made, removed, or given to another file."""
        with self._mutex:
            self._wait_while_hung()
            for path in paths:
                self._names.before_change(Path(self._root + path))

    def _count_sync(self) -> None:
        self._wait_while_hung()
        if self._syncs_left == 0:
            self._hang()
        elif self._syncs_left:
            self._syncs_left -= 1

    def _hang(self) -> None:
        self._hung, self._tear_at, self._syncs_left = True, None, None
        self._counters["refused"] += 1
        self._wait_while_hung()

    def _wait_while_hung(self) -> None:
        """A process cannot die before its call is answered, so a killed one gets an error."""
        while self._hung:
            if _is_killed(mfusepy.fuse_get_context()[2]):
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            self._mutex.wait(_LOOK_SECONDS)

    def _store(self, fh: int, data: bytes, offset: int) -> int:
        self._pending(fh).before_change(offset, len(data))
        return os.pwrite(fh, data, offset)

    def _pending(self, fh: int) -> UnsyncedWrites:
        inode = os.fstat(fh).st_ino
        if inode not in self._unsynced:
            self._unsynced[inode] = UnsyncedWrites(fh)
        return self._unsynced[inode]

    def _truncate(self, fh: int, length: int) -> None:
        self._wait_while_hung()
        self._pending(fh).before_change(length, max(0, os.fstat(fh).st_size - length))
        os.ftruncate(fh, length)

    def _sync(self, fh: int) -> None:
        self._count_sync()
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


def _is_killed(thread: int) -> bool:
    try:
        status = Path(f"/proc/{thread}/status").read_text()
    except OSError:
        return True  # or it is the kernel that asks, for a process that has gone
    pending = re.findall(r"^(?:SigPnd|ShdPnd):\s*(\w+)", status, re.MULTILINE)
    return any(int(signals, 16) >> (signal.SIGKILL - 1) & 1 for signals in pending)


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
