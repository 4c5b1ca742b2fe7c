"""One file of the journal: a header, then one record for each group commit, then zeros."""

import contextlib
import logging
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from zlib import crc32

from onemaster.broker_ref.errors import Refusal, StoreError
from onemaster.broker_ref.stores.files import close_quietly, open_locked, publish, sync_directory, write_at

FORMAT = 1

_FILE_MAGIC = b"1MASTERJ"
_HEADER = struct.Struct("<8sIQQI")  # magic, format, epoch, where the segment before this one ends, salt
_CHECKSUM = struct.Struct("<I")
HEADER_BYTES = _HEADER.size + _CHECKSUM.size

_RECORD_MAGIC = b"\xa7REC"
_RECORD = struct.Struct("<4sIII")  # magic, length, checksum of the body, checksum of the placement
_PLACEMENT = struct.Struct("<IIQ")

# Syncing a write that stays inside the file needs no metadata, and is several times quicker.
_ZEROS_AHEAD = bytes(512 * 1024)
_LARGE_RECORD = 128 * 1024  # at this size, writing everything twice costs more than it saves

log = logging.getLogger(__name__)


def _placement_checksum(length: int, body_checksum: int, offset: int, salt: int) -> int:
    """Ties a record to its file and offset, so that no message body can pass for one."""
    return crc32(_PLACEMENT.pack(length, body_checksum, offset), salt)


class SegmentWriter:
    """Holds a lock on the file for as long as it may write to it."""

    def __init__(self, path: Path, epoch: int, previous_end: int) -> None:
        self._salt = int.from_bytes(os.urandom(4))
        self.end = self._allocated = HEADER_BYTES
        header = _HEADER.pack(_FILE_MAGIC, FORMAT, epoch, previous_end, self._salt)
        # Locked and whole before it has its name, so that nobody ever finds it otherwise.
        draft = path.with_suffix(f".{self._salt:08x}.new")
        descriptor = self.create(draft)
        if descriptor is None:
            raise StoreError(f"{draft}: another process has locked it")
        self.descriptor = descriptor
        try:
            write_at(descriptor, header + _CHECKSUM.pack(crc32(header)), 0)
            self.sync_header()
            publish(draft, path)
            self.sync_name(path)
        except OSError:
            self.close()
            with contextlib.suppress(OSError):
                draft.unlink()
            raise

    def create(self, draft: Path) -> int | None:
        """An NFSv4 client refuses writes under a lock that it has lost, and only those."""
        return open_locked(draft, os.O_CREAT | os.O_EXCL)

    def append(self, body: bytes) -> int:
        """Return the offset of the body, once it is durable."""
        checksum = crc32(body)
        placement = _placement_checksum(len(body), checksum, self.end, self._salt)
        record = _RECORD.pack(_RECORD_MAGIC, len(body), checksum, placement) + body
        end = self.end + len(record)
        write_at(self.descriptor, record, self.end)
        if end > self._allocated and len(record) < _LARGE_RECORD:
            with contextlib.suppress(OSError):  # a nearly full disk is only slower; the sync reports the rest
                self._allocated = end + os.pwrite(self.descriptor, _ZEROS_AHEAD, end)
        self.sync()
        self.end = end
        return end - len(body)

    def sync(self) -> None:
        os.fdatasync(self.descriptor)

    def sync_header(self) -> None:
        os.fsync(self.descriptor)

    def sync_name(self, path: Path) -> None:
        sync_directory(path.parent)

    def close(self) -> None:
        close_quietly(self.descriptor)


class SegmentReader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path.read_bytes()
        self.end = self._last_record = HEADER_BYTES
        if len(self.data) < HEADER_BYTES or not self.data.startswith(_FILE_MAGIC):
            raise self.damage(0, "this is not a journal segment")
        _, version, self.epoch, self.previous_end, self._salt = _HEADER.unpack_from(self.data)
        if version > FORMAT:
            raise Refusal(
                f"{path} has store format {version}, and this broker reads only format {FORMAT}: "
                "use a newer onemaster"
            )
        if _CHECKSUM.unpack_from(self.data, _HEADER.size)[0] != crc32(self.data[: _HEADER.size]):
            raise self.damage(0, "the header fails its checksum")

    def bodies(self) -> Iterator[tuple[int, int]]:
        """Where the body of each sound record starts and ends. Leaves `end` after the last."""
        view = memoryview(self.data)
        while (end := self._record_end(view, self.end)) is not None:
            self._last_record, self.end = self.end, end
            yield self._last_record + _RECORD.size, end
        if self._has_torn_tail():
            if self.path.read_bytes() != self.data:
                raise StoreError(f"{self.path} changed while it was read")
            # A record is written only after the one before it was synced, so only the last can be torn.
            candidate = self.end
            while (candidate := self.data.find(_RECORD_MAGIC, candidate + 1)) >= 0:
                if self._record_end(view, candidate) is not None:
                    raise self.damage(self.end, "a record fails its checksum, and sound ones follow it")

    def settle(self) -> None:
        """Cut off a torn tail, and make the rest durable: its writer may have died before it synced."""
        descriptor = os.open(self.path, os.O_RDWR)
        try:
            if self._has_torn_tail():
                log.warning("cutting off an unfinished write: %s at offset %d", self.path, self.end)
                os.ftruncate(descriptor, self.end)
            # After a failed fsync Linux keeps the pages but marks them clean. Only a new write saves them.
            if self.end > self._last_record:
                write_at(descriptor, self.data[self._last_record : self.end], self._last_record)
            os.fsync(descriptor)
        finally:
            close_quietly(descriptor)

    def damage(self, offset: int, what: str) -> Refusal:
        return Refusal(f"the journal is damaged: {self.path} at offset {offset}: {what}")

    def _has_torn_tail(self) -> bool:
        return self.data.count(0, self.end) != len(self.data) - self.end

    def _record_end(self, view: memoryview, offset: int) -> int | None:
        start = offset + _RECORD.size
        if start > len(view):
            return None
        magic, length, checksum, placement = _RECORD.unpack_from(view, offset)
        end: int = start + length
        sound = (
            magic == _RECORD_MAGIC
            and placement == _placement_checksum(length, checksum, offset, self._salt)
            and end <= len(view)
            and crc32(view[start:end]) == checksum
        )
        return end if sound else None
