"""An exclusive lock on a file in the data directory."""

import math
import os

from onemaster.broker_ref.errors import LockLost, Refusal
from onemaster.broker_ref.lockers.contract import Busy, Grant, Locker
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores import layout
from onemaster.broker_ref.stores.files import as_store_error, close_quietly, make_directory, open_locked


class FileLocker(Locker):
    def __init__(self, settings: Settings) -> None:
        assert settings.data_directory is not None
        self._directory = settings.data_directory
        self._path = self._directory / layout.LOCK
        self._interval = settings.lock_acquire_sleep_interval / 1000
        self._lock: int | None = None
        self._segment: int | None = None

    def try_acquire(self) -> Grant | Busy:
        self.release()
        with as_store_error(self._path):
            make_directory(self._directory)
            try:
                # Opened anew each time: the file that was there last time may have been replaced.
                self._lock = open_locked(self._path, os.O_CREAT)
            except (PermissionError, IsADirectoryError) as error:
                raise Refusal(f"cannot open {self._path}: {error.strerror}") from None
            if self._lock is not None and (grant := self.lock_journal()) is not None:
                return grant
        self.release()
        return Busy("another node", self._interval)

    def lock_journal(self) -> Grant | None:
        """A master locks the segment that it writes. That keeps others out even if `lock` is deleted."""
        folder = layout.journal_folder(self._directory)
        newest = layout.segment_numbers(folder)[-1:]
        if not newest:
            return Grant(segment=0)
        self._segment = open_locked(layout.segment_path(folder, newest[0]))
        if self._segment is None or layout.segment_numbers(folder)[-1:] != newest:
            return None
        return Grant(segment=newest[0])

    def keep_alive(self) -> float:
        assert self._lock is not None
        with as_store_error(self._path):
            try:
                held = os.fstat(self._lock)
                intact = held.st_nlink > 0 and os.path.samestat(held, self._path.stat())
            except FileNotFoundError:
                intact = False
        if not intact:
            raise LockLost(f"{self._path} was deleted or replaced")
        return math.inf

    def release(self) -> None:
        close_quietly(self._segment)
        close_quietly(self._lock)
        self._lock = self._segment = None
