"""File-system calls, with the care that a store needs."""

import contextlib
import errno
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from onemaster.broker_ref.errors import Refusal, StoreError

_MISTAKES = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG)
_NO_HARD_LINKS = (errno.EPERM, errno.ENOSYS, errno.ENOTSUP)


@contextlib.contextmanager
def as_store_error(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"{error.filename or place}: {error.strerror}") from None


def make_directory(path: Path) -> None:
    """With its parents, and durably."""
    try:
        missing = [each for each in (path, *path.parents) if not each.is_dir()]
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in _MISTAKES:
            cause = "it is not a directory" if error.errno == errno.EEXIST else error.strerror
            raise Refusal(f"cannot keep a store in {path}: {cause}") from None
        raise
    for made in missing:
        sync_directory(made.parent)


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP):  # some file systems have no need
            raise
    finally:
        os.close(descriptor)


def write_at(descriptor: int, data: bytes, offset: int) -> None:
    written = os.pwrite(descriptor, data, offset)
    while written < len(data):  # a filling disk takes a part, and gives its error at the next call
        written += os.pwrite(descriptor, memoryview(data)[written:], offset + written)


def open_locked(path: Path, flags: int = 0) -> int | None:
    """None if another process has the lock.

    flock and not fcntl, whose locks a process loses when it closes any descriptor of the file.
    """
    descriptor = os.open(path, os.O_RDWR | flags, 0o666)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        os.close(descriptor)
        if error.errno in (errno.EWOULDBLOCK, errno.EACCES):
            return None
        raise
    return descriptor


def publish(draft: Path, path: Path) -> None:
    """Rename the draft, or raise FileExistsError.

    With a link, because the server decides it in one step. NFS delivers a request whenever a partition
    heals, and a rename would then replace what the next master has made.
    """
    try:
        os.link(draft, path)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        if path.exists():
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path)) from None
        draft.rename(path)
    else:
        draft.unlink(missing_ok=True)


def close_quietly(descriptor: int | None) -> None:
    """A failing disk may fail the close too, but the descriptor and its lock are freed all the same."""
    if descriptor is not None:
        with contextlib.suppress(OSError):
            os.close(descriptor)
