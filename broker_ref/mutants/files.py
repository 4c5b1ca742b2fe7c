"""Bugs in the journal and the file lock."""

import math
import os
from pathlib import Path

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.lockers.contract import Grant, Locker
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

    def journal(self, directory: Path, locked_segment: int | None = None) -> Store:
        return _UnsyncedJournal(directory, self.settings.journal_max_file_length, locked_segment)


class _TrustingLocker(FileLocker):
    def lock_journal(self) -> Grant:
        return Grant()

    def keep_alive(self) -> float:
        return math.inf


class NeverRechecksLockFile(Assembly):
    """Locks only `lock`, and never looks at it again."""

    def file_locker(self) -> Locker:
        return _TrustingLocker(self.settings)


class _UnlockedWriter(SegmentWriter):
    def create(self, draft: Path) -> int:
        return os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o666)


class _UnlockedJournal(Journal):
    writer_type = _UnlockedWriter


class LocksOnlyTheLockFile(NeverRechecksLockFile):
    """Holds no lock on what it writes, so NFSv4 takes its writes after its lease has ended."""

    def journal(self, directory: Path, locked_segment: int | None = None) -> Store:
        return _UnlockedJournal(directory, self.settings.journal_max_file_length, locked_segment)
