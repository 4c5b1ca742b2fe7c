"""Bugs that show only on a disk that tears, forgets, fails to read, or hangs."""

import contextlib
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.errors import Refusal, StoreError
from onemaster.broker_ref.stores import layout, segment
from onemaster.broker_ref.stores.contract import Operation, Store, StoreWrapper
from onemaster.broker_ref.stores.encoding import locate
from onemaster.broker_ref.stores.journal import Journal
from onemaster.broker_ref.stores.segment import SegmentReader, SegmentWriter

_SYNC_PATIENCE = 0.2


class _WithJournal(Assembly):
    journal_type: type[Journal]

    def journal(self, directory: Path, locked_segment: int | None = None) -> Store:
        return self.journal_type(directory, self.settings.journal_max_file_length, locked_segment)


class _LenientJournal(Journal):
    def _replay(self) -> None:
        numbers = layout.segment_numbers(self._folder)
        self._number = self.epoch = max(numbers, default=0)
        for number in numbers:
            if not self.replay_one(number):
                return

    def replay_one(self, number: int) -> bool:
        """Whether to go on to the next segment."""
        reader = SegmentReader(self._path(number))
        for start, end in reader.bodies():
            self.index.apply(locate(reader.data, start, end), number)
        self._sealed[number] = reader.end
        return not reader._has_torn_tail()


class KeepsATornTail(_WithJournal):
    """Takes a torn record for the journal's end, and leaves it there for the next recovery to stop at."""

    journal_type = _LenientJournal


class _SkippingJournal(_LenientJournal):
    def replay_one(self, number: int) -> bool:
        with contextlib.suppress(OSError):
            super().replay_one(number)
        return True


class SkipsUnreadableSegments(_WithJournal):
    """Recovers without a segment that gives a read error."""

    journal_type = _SkippingJournal


class _TrimmingJournal(_LenientJournal):
    def replay_one(self, number: int) -> bool:
        with contextlib.suppress(Refusal):
            super().replay_one(number)
        return True


class StopsAtADamagedRecord(_WithJournal):
    """Takes a damaged record for its segment's end, though sound ones follow it."""

    journal_type = _TrimmingJournal


class _ShruggingJournal(Journal):
    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        try:
            return super().read(ids)
        except StoreError:
            return dict.fromkeys(ids)


class UnreadableMeansConsumed(_WithJournal):
    """Takes a message that gives a read error for one that is gone."""

    journal_type = _ShruggingJournal


class _NamelessWriter(SegmentWriter):
    def sync_name(self, path: Path) -> None:
        pass


class _NamelessJournal(Journal):
    writer_type = _NamelessWriter


class NeverSyncsAFolder(_WithJournal):
    """Syncs a new segment, and not its name."""

    journal_type = _NamelessJournal


class _HeadlessWriter(SegmentWriter):
    def sync_header(self) -> None:
        pass


class _HeadlessJournal(Journal):
    writer_type = _HeadlessWriter


class NamesAnUnsyncedSegment(_WithJournal):
    """Leaves a new segment's header to be synced with its first record."""

    journal_type = _HeadlessJournal


class TrustsAShortWrite(Assembly):
    """Does not look at how many bytes a write took."""

    def journal(self, directory: Path, locked_segment: int | None = None) -> Store:
        vars(segment)["write_at"] = os.pwrite
        return super().journal(directory, locked_segment)


class _ImpatientStore(StoreWrapper):
    def __init__(self, inner: Store) -> None:
        super().__init__(inner)
        self._writer = ThreadPoolExecutor(1)

    def write(self, operations: Sequence[Operation]) -> None:
        with contextlib.suppress(TimeoutError):
            self._writer.submit(super().write, operations).result(_SYNC_PATIENCE)

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        return self._writer.submit(super().read, ids).result()


class TiresOfASlowSync(Assembly):
    """Confirms a write that the disk has not answered within a fifth of a second."""

    def journal(self, directory: Path, locked_segment: int | None = None) -> Store:
        return _ImpatientStore(super().journal(directory, locked_segment))
