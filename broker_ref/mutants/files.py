"""Bugs in the journal and the file lock."""

import math
from pathlib import Path

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.lockers.contract import Locker
from onemaster.broker_ref.lockers.file import FileLocker
from onemaster.broker_ref.stores.contract import Store
from onemaster.broker_ref.stores.journal import Journal
from onemaster.broker_ref.stores.segment import SegmentWriter


class _UnsyncedWriter(SegmentWriter):
    def sync(self) -> None:
        pass


class _UnsyncedJournal(Journal):
    writer_type = _UnsyncedWriter


class NoFsync(Assembly):
    """Confirms what is only in the operating system's cache."""

    def journal(self, directory: Path) -> Store:
        return _UnsyncedJournal(directory, self.settings.journal_max_file_length)


class _TrustingLocker(FileLocker):
    def lock_journal(self) -> bool:
        return True

    def keep_alive(self) -> float:
        return math.inf


class NeverRechecksLockFile(Assembly):
    """Locks only `lock`, and never looks at it again."""

    def file_locker(self) -> Locker:
        return _TrustingLocker(self.settings)
