"""The journal store: operations appended to numbered segments, and an index in memory."""

import contextlib
import os
import time
from collections import deque
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from onemaster.broker_ref.errors import Refusal, StoreError
from onemaster.broker_ref.stores import layout
from onemaster.broker_ref.stores.contract import (
    READ_BYTES,
    Contents,
    Operation,
    Put,
    Remove,
    Store,
    StoreClock,
)
from onemaster.broker_ref.stores.encoding import encode, locate
from onemaster.broker_ref.stores.files import as_store_error, close_quietly, make_directory, sync_directory
from onemaster.broker_ref.stores.index import Index, Location
from onemaster.broker_ref.stores.segment import SegmentReader, SegmentWriter

_OPEN_SEGMENTS = 16
_SPARE_SEGMENTS = 16  # every term starts a segment, so small ones gather
_EXPORT_ENTRIES = 4096


class Journal(Store):
    writer_type = SegmentWriter

    def __init__(self, data_directory: Path, segment_bytes: int, locked_segment: int | None = None) -> None:
        """`locked_segment` was the newest when the locker locked it, or is 0 if there was none."""
        self.clock = StoreClock()
        self.epoch = 0
        self.index = Index()
        self._folder = self._data_directory = data_directory
        self._segment_bytes = segment_bytes
        self._locked_segment = locked_segment
        self._sealed: dict[int, int] = {}  # number -> length, oldest first
        self._number = 0
        self._writer: SegmentWriter | None = None
        self._readers: dict[int, int] = {}
        self._to_move: deque[int] = deque()

    def recover(self) -> Contents:
        with as_store_error(self._data_directory):
            self._folder = layout.journal_folder(self._data_directory)
            make_directory(self._folder)
            for draft in self._folder.glob("*.new"):
                draft.unlink(missing_ok=True)
            for orphan in self._folder.glob(".nfs*"):  # NFS's name for a file that was removed while open
                with contextlib.suppress(OSError):
                    orphan.unlink()
            self._replay()
            self.epoch += 1
            self._start_segment()
        return self.index.contents(self.epoch)

    def create(self, folder: Path, epoch: int) -> None:
        """Instead of `recover`: start empty in a new folder, to take a copy of another journal."""
        self._folder, self.epoch = folder, epoch
        with as_store_error(folder):
            make_directory(folder)
            self._start_segment()

    def write(self, operations: Sequence[Operation]) -> None:
        assert self._writer is not None
        with as_store_error(self._folder):
            if self._writer.end >= self._segment_bytes:
                self._start_segment()
            # Moved entries go first, so that a removal in the same record still removes.
            body = encode([*self._entries_to_move(), *operations] if self._sealed else operations)
            asked_at = time.monotonic()
            offset = self._writer.append(body)
            self.index.apply(locate(body, 0, len(body)), self._number, offset)
            if self.clock.is_stale():
                self._read_clock(self._writer, asked_at)
            self._drop_dead_segments()

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        return {
            operation.id: operation.payload if isinstance(operation, Put) else None
            for operation in self.export(deque(ids), READ_BYTES)
        }

    def export(self, ids: deque[int], budget: int) -> list[Operation]:
        """Take ids from the left until `budget` bytes are passed, and return what would recreate them."""
        operations: list[Operation] = []
        last_place, payload = None, b""
        with as_store_error(self._folder):
            while ids and budget > 0 and len(operations) < _EXPORT_ENTRIES:
                entry = ids.popleft()
                location = self.index.find(entry)
                if location is None:
                    operations.append(Remove(entry))
                    continue
                if (location.segment, location.offset) != last_place:
                    last_place, payload = (location.segment, location.offset), self._payload(location)
                operations.append(Put(entry, location.mailbox, payload, location.due))
                budget -= location.length
        return operations

    def close(self) -> None:
        while self._readers:
            close_quietly(self._readers.popitem()[1])
        if self._writer:
            self._writer.close()
            self._writer = None

    def _replay(self) -> None:
        previous = None
        numbers = layout.segment_numbers(self._folder)
        if self._locked_segment not in (None, max(numbers, default=0)):
            raise StoreError(f"{self._folder}: another node has begun a segment since the lock was won")
        for number in numbers:
            if previous and number != self._number + 1:
                raise Refusal(f"the journal is damaged: {self._path(self._number + 1)} is missing")
            segment = SegmentReader(self._path(number))
            if previous and previous.end < segment.previous_end:
                raise previous.damage(previous.end, f"its records should reach offset {segment.previous_end}")
            previous = segment
            records = (locate(segment.data, start, end) for start, end in segment.bodies())
            self.index.apply(chain.from_iterable(records), number)
            self._sealed[number], self._number = segment.end, number
            self.epoch = max(self.epoch, segment.epoch)
        if previous:
            previous.settle()

    def _start_segment(self) -> None:
        old = self._writer
        if old:
            self._sealed[self._number] = old.end
        previous_end = self._sealed.get(self._number, 0)
        self._number += 1
        asked_at = time.monotonic()
        self._writer = self.writer_type(self._path(self._number), self.epoch, previous_end)
        if old:  # only now, so that the newest segment is never unlocked
            old.close()
        self._require_newest()
        self._read_clock(self._writer, asked_at)

    def _require_newest(self) -> None:
        """The name was free, but a successor may have used it and compacted it away in a long partition."""
        numbers = layout.segment_numbers(self._folder)
        if numbers[-1:] != [self._number]:
            if numbers[:1] == [self._number]:  # empty and oldest, so nothing depends on it
                self._path(self._number).unlink()
            raise StoreError(f"{self._folder}: another node has written newer segments")

    def _read_clock(self, writer: SegmentWriter, written_at: float) -> None:
        """The file system's clock is the one that all nodes share. It shows in the time of a write."""
        modified = os.fstat(writer.descriptor).st_mtime_ns
        self.clock.set(modified // 10**6, written_at, resolution=20 if modified % 10**9 else 1020)

    def _payload(self, location: Location) -> bytes:
        descriptor = self._readers.get(location.segment)
        if descriptor is None:
            if len(self._readers) >= _OPEN_SEGMENTS:
                close_quietly(self._readers.pop(next(iter(self._readers))))
            descriptor = self._readers[location.segment] = os.open(self._path(location.segment), os.O_RDONLY)
        payload = os.pread(descriptor, location.length, location.offset)
        if len(payload) != location.length:
            raise StoreError(f"{self._path(location.segment)} is cut short, at offset {location.offset}")
        return payload

    # Compaction takes only the oldest segment, so a removal never goes before the put that it cancels.

    def _entries_to_move(self) -> list[Operation]:
        oldest = next(iter(self._sealed))
        if (
            not self._to_move
            and self.index.live_in[oldest]
            and self._is_over(2 * (self.index.live_bytes + self._segment_bytes))
        ):
            self._to_move.extend(self.index.ids_in(oldest))
        if not self._to_move:
            return []
        return [each for each in self.export(self._to_move, 2 * READ_BYTES) if isinstance(each, Put)]

    def _drop_dead_segments(self) -> None:
        while self._sealed and not self.index.live_in[oldest := next(iter(self._sealed))]:
            if not self._is_over(self._segment_bytes):
                return
            close_quietly(self._readers.pop(oldest, None))
            with contextlib.suppress(FileNotFoundError):
                self._path(oldest).unlink()
            sync_directory(self._folder)  # or a crash could bring back an older one without this one
            del self._sealed[oldest], self.index.live_in[oldest]
            self._to_move.clear()

    def _is_over(self, allowance: int) -> bool:
        """Whether the sealed segments hold `allowance` bytes, or are many and small."""
        size = sum(self._sealed.values())
        too_many = len(self._sealed) > _SPARE_SEGMENTS + 2 * size // self._segment_bytes
        return too_many or size >= allowance

    def _path(self, number: int) -> Path:
        return layout.segment_path(self._folder, number)
