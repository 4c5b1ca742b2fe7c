"""Messages waiting in line, and the consumers that they go to."""

from collections import deque
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

CACHE_BYTES = 1024 * 1024
_READ_AHEAD = 512


class Receiver(Protocol):
    """The part of a session that dispatch needs."""

    def has_room(self) -> bool: ...

    def deliver(self, delivery: "Delivery") -> None: ...

    def check_backlog(self) -> None: ...

    def fail(self, reason: str) -> None: ...


@dataclass(slots=True, eq=False)
class Consumer:
    receiver: Receiver
    name: str
    mailbox: "Mailbox"
    ack_mode: str
    prefetch: int
    unacked: dict[int, "Delivery"] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Delivery:
    id: int
    payload: bytes
    stored: bool
    redelivered: bool
    consumer: Consumer


class Mailbox:
    """A queue, or one subscriber's share of a topic. A stored message costs memory only for its id."""

    def __init__(self, name: str, topic: str | None = None, *, durable: bool = True) -> None:
        self.name = name
        self.topic = topic
        self.durable = durable
        self.deleted = False
        self.reading = False
        self.ready: deque[int] = deque()
        self.consumers: deque[Consumer] = deque()
        self.unstored: dict[int, bytes] = {}
        self.unstored_bytes = 0
        self.rejections: dict[int, int] = {}  # has a key for each message that was delivered and came back
        self._cache: dict[int, bytes] = {}
        self.cache_bytes = 0

    def append(self, entry: int, payload: bytes, stored: bool) -> None:
        self.ready.append(entry)
        if not stored:
            self._keep_unstored(entry, payload)
        elif self.consumers and self.cache_bytes < CACHE_BYTES:
            self._cache[entry] = payload
            self.cache_bytes += len(payload)

    def put_back(self, deliveries: Collection[Delivery]) -> None:
        """Return messages to their places in the line."""
        ids = [delivery.id for delivery in deliveries]
        newest = max(ids, default=0)
        while self.ready and self.ready[0] < newest:
            ids.append(self.ready.popleft())
        self.ready.extendleft(sorted(ids, reverse=True))
        for delivery in deliveries:
            self.rejections.setdefault(delivery.id, 0)
            if not delivery.stored:
                self._keep_unstored(delivery.id, delivery.payload)

    def next_consumer(self) -> Consumer | None:
        """The next in turn that has room."""
        for _ in range(len(self.consumers)):
            consumer = self.consumers[0]
            if len(consumer.unacked) < consumer.prefetch and consumer.receiver.has_room():
                return consumer
            self.consumers.rotate(-1)
        return None

    def take(self, consumer: Consumer) -> Delivery | None:
        """The first message, or None if its payload must be read from the store first."""
        entry = self.ready[0]
        if (payload := self._cache.pop(entry, None)) is not None:
            self.cache_bytes -= len(payload)
            stored = True
        elif (payload := self.unstored.pop(entry, None)) is not None:
            self.unstored_bytes -= len(payload)
            stored = False
        else:
            return None
        self.ready.popleft()
        self.consumers.rotate(-1)
        return Delivery(entry, payload, stored, entry in self.rejections, consumer)

    def ids_to_read(self) -> list[int]:
        ahead = islice(self.ready, _READ_AHEAD)
        return [entry for entry in ahead if entry not in self._cache and entry not in self.unstored]

    def accept_read(self, payloads: Mapping[int, bytes | None]) -> None:
        if self.cache_bytes > 2 * CACHE_BYTES:
            self.drop_cache()
        for entry, payload in payloads.items():
            if payload is None:
                if entry in self.ready:
                    self.ready.remove(entry)
            elif self.consumers and entry not in self._cache:
                self._cache[entry] = payload
                self.cache_bytes += len(payload)

    def drop_cache(self) -> None:
        self._cache.clear()
        self.cache_bytes = 0

    def _keep_unstored(self, entry: int, payload: bytes) -> None:
        self.unstored[entry] = payload
        self.unstored_bytes += len(payload)
