"""Operations as bytes, for the journal and for the replication link."""

import struct
from collections.abc import Iterator, Sequence

from onemaster.broker_ref.stores.contract import Operation, Put, Remove

_PUT = 1
_PUT_AGAIN = 2  # shares the payload of the put before it, as a topic's copies do
_REMOVE = 3
_PUT_HEAD = struct.Struct("<BQqHI")  # kind, id, due, length of the mailbox's name, length of the payload
_REMOVAL = struct.Struct("<BQ")

# id, mailbox (None for a removal), due, the payload's offset, its length
Placed = tuple[int, bytes | None, int, int, int]


def encode(operations: Sequence[Operation]) -> bytes:
    parts: list[bytes] = []
    previous = None
    for operation in operations:
        if isinstance(operation, Remove):
            parts.append(_REMOVAL.pack(_REMOVE, operation.id))
            continue
        mailbox, payload = operation.mailbox.encode(), operation.payload
        kind = _PUT_AGAIN if payload is previous else _PUT
        parts += (_PUT_HEAD.pack(kind, operation.id, operation.due, len(mailbox), len(payload)), mailbox)
        if kind == _PUT:
            parts.append(payload)
        previous = payload
    return b"".join(parts)


def locate(data: bytes, start: int, end: int) -> Iterator[Placed]:
    """The operations in `data[start:end]`, without copying their payloads."""
    payload_at = 0
    while start < end:
        if data[start] == _REMOVE:
            yield _REMOVAL.unpack_from(data, start)[1], None, 0, 0, 0
            start += _REMOVAL.size
            continue
        kind, entry, due, name_length, length = _PUT_HEAD.unpack_from(data, start)
        name_at = start + _PUT_HEAD.size
        start = name_end = name_at + name_length
        if kind == _PUT:
            payload_at = start
            start += length
        yield entry, data[name_at:name_end], due, payload_at, length


def decode(data: bytes, start: int = 0) -> list[Operation]:
    operations: list[Operation] = []
    payloads: dict[int, bytes] = {}
    for entry, mailbox, due, offset, length in locate(data, start, len(data)):
        if mailbox is None:
            operations.append(Remove(entry))
        else:
            if offset not in payloads:
                payloads[offset] = data[offset : offset + length]
            operations.append(Put(entry, mailbox.decode(), payloads[offset], due))
    return operations
