"""Routing, dispatch and the order of store writes, for one term as master."""

import heapq
from collections import deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import NamedTuple

from onemaster.broker_ref.core import payloads
from onemaster.broker_ref.core.effects import Effect, Read, Wake, Write
from onemaster.broker_ref.core.frames import ProtocolError
from onemaster.broker_ref.core.mailbox import Consumer, Delivery, Mailbox, Receiver
from onemaster.broker_ref.core.recovery import DurableSubscription, Inheritance
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.contract import SCHEDULE, SUBSCRIPTIONS, Operation, Put, Remove, StoreClock

QUEUE = "/queue/"
TOPIC = "/topic/"
DEAD_LETTERS = "/queue/ActiveMQ.DLQ"
ENTRY_OVERHEAD = 128  # what an entry costs beside its payload, so that empty messages count against limits

# An id is the epoch and then a counter, so no master reuses an id, even of a message that is long gone.
_COUNTER_BITS = 40
_ALL_CACHES_BYTES = 32 * 1024 * 1024
_DUE_AT_ONCE = 256
_REMOVALS_AT_ONCE = 10_000


class Publication(NamedTuple):
    destination: str
    payload: bytes
    persistent: bool
    delay: int = 0


class Settlement(NamedTuple):
    delivery: Delivery
    accepted: bool


@dataclass(slots=True)
class Change:
    """Store operations that go together, and what follows in memory once they are stored."""

    operations: list[Operation] = field(default_factory=list)
    arrivals: list[tuple[Mailbox, int, bytes, bool]] = field(default_factory=list)
    scheduled: list[tuple[int, int]] = field(default_factory=list)
    size: int = 0
    then: Callable[[], None] | None = None


class Broker:
    def __init__(self, settings: Settings, clock: StoreClock, inheritance: Inheritance) -> None:
        self.settings = settings
        self.effects: list[Effect] = []
        self.clients: dict[str, Receiver] = {}
        self.unwritten_bytes = 0
        self.epoch = inheritance.contents.epoch
        self._clock = clock
        self._ids = count(self.epoch << _COUNTER_BITS)
        self._in_flight: deque[Change] = deque()
        self._queues: dict[str, Mailbox] = {}
        self._topics: dict[str, list[Mailbox]] = {}
        self._durables: dict[tuple[str, str], tuple[int, Mailbox]] = {}
        self._unstored_bytes = 0
        self._cached_bytes = 0
        self._cache_sizes: dict[Mailbox, int] = {}
        self._schedule = sorted((due, entry) for entry, due in inheritance.contents.schedule.items())
        self._releasing = False
        self._restore(inheritance)

    def _restore(self, inheritance: Inheritance) -> None:
        waiting = dict(inheritance.contents.mailboxes)
        for entry, subscription in inheritance.subscriptions.items():
            mailbox = self._add_durable(entry, subscription)
            mailbox.ready.extend(waiting.pop(mailbox.name, ()))
        for name, ids in waiting.items():
            if name.startswith(QUEUE):
                self.queue(name).ready.extend(ids)
            else:  # an earlier master died while it emptied a deleted subscription
                self._purge(ids)
        self.release_due()

    def take_effects(self) -> list[Effect]:
        effects, self.effects = self.effects, []
        return effects

    # Writing

    def prepare(self, publications: Iterable[Publication], settlements: Iterable[Settlement] = ()) -> Change:
        change = Change()
        for publication in publications:
            self._route(publication, change)
        for delivery, accepted in settlements:
            if accepted:
                self._consume(delivery, change)
            else:
                self._reject(delivery, change)
        return change

    def submit(self, change: Change) -> None:
        """Changes take effect in the order submitted; one that stores nothing still waits its turn."""
        if change.operations or self._in_flight:
            change.size += ENTRY_OVERHEAD * (1 + len(change.operations))
            self.unwritten_bytes += change.size
            self._in_flight.append(change)
            if change.operations:
                self.effects.append(Write(change.operations, change.size))
        else:
            self._finish(change)

    def stored(self, writes: int) -> None:
        """The oldest `writes` Write effects are now durable."""
        in_flight = self._in_flight
        while in_flight and (writes or not in_flight[0].operations):
            change = in_flight.popleft()
            if change.operations:
                writes -= 1
            self.unwritten_bytes -= change.size
            self._finish(change)

    def new_id(self) -> int:
        return next(self._ids)

    def _finish(self, change: Change) -> None:
        for mailbox, entry, payload, stored in change.arrivals:
            if mailbox.deleted:
                self._discard(entry, payload, stored)
                continue
            mailbox.append(entry, payload, stored)
            if mailbox.consumers:
                self.dispatch(mailbox)
                if mailbox.ready and not mailbox.durable:
                    mailbox.consumers[0].receiver.check_backlog()
        if change.scheduled:
            for due_and_id in change.scheduled:
                heapq.heappush(self._schedule, due_and_id)
            self.release_due()
        if change.then:
            change.then()

    def _route(self, publication: Publication, change: Change) -> None:
        destination, payload, persistent, delay = publication
        change.size += len(payload)
        if delay:
            due, entry = self._clock.latest() + delay, self.new_id()
            change.operations.append(Put(entry, SCHEDULE, payload, due))
            change.scheduled.append((due, entry))
        elif destination.startswith(QUEUE):
            self._post(self.queue(destination), payload, persistent, change)
        else:
            for mailbox in self._topics.get(destination, ()):
                self._post(mailbox, payload, persistent, change)

    def _post(self, mailbox: Mailbox, payload: bytes, persistent: bool, change: Change) -> None:
        entry = self.new_id()
        memory_is_full = self._unstored_bytes + len(payload) > self.settings.memory_limit
        stored = mailbox.durable and (persistent or memory_is_full)
        if stored:
            change.operations.append(Put(entry, mailbox.name, payload))
        else:
            self._unstored_bytes += len(payload) + ENTRY_OVERHEAD
        change.arrivals.append((mailbox, entry, payload, stored))

    def _consume(self, delivery: Delivery, change: Change) -> None:
        delivery.consumer.mailbox.rejections.pop(delivery.id, None)
        if delivery.stored:
            change.operations.append(Remove(delivery.id))
        else:
            self._unstored_bytes -= len(delivery.payload) + ENTRY_OVERHEAD

    def _reject(self, delivery: Delivery, change: Change) -> None:
        mailbox = delivery.consumer.mailbox
        rejections = mailbox.rejections.get(delivery.id, 0) + 1
        if rejections > self.settings.maximum_redeliveries:
            self._bury(delivery, "rejected", change)
        else:
            mailbox.rejections[delivery.id] = rejections
            self.give_back(mailbox, [delivery])

    def _bury(self, delivery: Delivery, cause: str, change: Change) -> None:
        self._consume(delivery, change)
        if not delivery.consumer.mailbox.durable:
            return
        headers, body = payloads.unpack(delivery.payload)
        headers.setdefault("original-destination", headers["destination"])
        headers.setdefault("original-message-id", str(delivery.id))
        if "expires" in headers:
            headers["originalExpiration"] = headers.pop("expires")
        headers.update(destination=DEAD_LETTERS, dlqDeliveryFailureCause=cause)
        self._route(Publication(DEAD_LETTERS, payloads.pack(headers, body), delivery.stored), change)

    def _discard(self, entry: int, payload: bytes, stored: bool) -> None:
        if stored:
            self._purge([entry])
        else:
            self._unstored_bytes -= len(payload) + ENTRY_OVERHEAD

    def _purge(self, ids: Sequence[int]) -> None:
        for start in range(0, len(ids), _REMOVALS_AT_ONCE):
            self.submit(Change([Remove(entry) for entry in ids[start : start + _REMOVALS_AT_ONCE]]))

    # Dispatch

    def dispatch(self, mailbox: Mailbox) -> None:
        buried = []
        while mailbox.ready and (consumer := mailbox.next_consumer()):
            delivery = mailbox.take(consumer)
            if delivery is None:
                if not mailbox.reading:
                    mailbox.reading = True
                    self.effects.append(Read(mailbox.ids_to_read(), partial(self._on_read, mailbox)))
                break
            if (expiry := payloads.expiry(delivery.payload)) and expiry <= self._clock.earliest():
                buried.append(delivery)
            else:
                consumer.receiver.deliver(delivery)
        self._count_cache(mailbox)
        for delivery in buried:
            change = Change()
            self._bury(delivery, "expired", change)
            self.submit(change)

    def give_back(self, mailbox: Mailbox, deliveries: Collection[Delivery]) -> None:
        """Have messages that were delivered, and not consumed, delivered again."""
        if mailbox.deleted:
            for delivery in deliveries:
                self._discard(delivery.id, delivery.payload, delivery.stored)
        elif deliveries:
            mailbox.put_back(deliveries)
            self.dispatch(mailbox)

    def _count_cache(self, mailbox: Mailbox) -> None:
        """Each mailbox's cache is small, but stalled consumers may sit on very many mailboxes."""
        self._cached_bytes -= self._cache_sizes.pop(mailbox, 0)
        if not mailbox.consumers or self._cached_bytes + mailbox.cache_bytes > _ALL_CACHES_BYTES:
            mailbox.drop_cache()
        elif mailbox.cache_bytes:
            self._cached_bytes += self._cache_sizes.setdefault(mailbox, mailbox.cache_bytes)

    def _on_read(self, mailbox: Mailbox, found: Mapping[int, bytes | None]) -> None:
        mailbox.reading = False
        mailbox.accept_read(found)
        self.dispatch(mailbox)

    # Scheduled messages

    def release_due(self) -> None:
        if self._releasing or not self._schedule:
            return
        now = self._clock.earliest()
        due: list[tuple[int, int]] = []
        while self._schedule and self._schedule[0][0] <= now and len(due) < _DUE_AT_ONCE:
            due.append(heapq.heappop(self._schedule))
        if due:
            self._releasing = True
            self.effects.append(Read([entry for _, entry in due], partial(self._on_due_read, due)))
        else:
            self.effects.append(Wake(self._schedule[0][0] - now))

    def _on_due_read(self, due: list[tuple[int, int]], found: Mapping[int, bytes | None]) -> None:
        for when, entry in due:
            if entry not in found:
                heapq.heappush(self._schedule, (when, entry))
            elif payload := found[entry]:  # empty if it is in another node's schedulerDirectory
                destination = payloads.unpack(payload)[0]["destination"]
                change = self.prepare([Publication(destination, payload, persistent=True)])
                change.operations.append(Remove(entry))
                self.submit(change)
        self.submit(Change(then=self._release_more))

    def _release_more(self) -> None:
        self._releasing = False
        self.release_due()

    # Subscriptions

    def queue(self, name: str) -> Mailbox:
        mailbox = self._queues.get(name)
        if mailbox is None:
            mailbox = self._queues[name] = Mailbox(name)
        return mailbox

    def follow_topic(self, topic: str) -> Mailbox:
        mailbox = Mailbox(topic, topic, durable=False)
        self._topics.setdefault(topic, []).append(mailbox)
        return mailbox

    def durable(self, subscription: DurableSubscription) -> Mailbox:
        """The subscription's mailbox. Naming another topic starts it afresh, as in JMS."""
        if known := self._durables.get((subscription.client_id, subscription.name)):
            if known[1].topic == subscription.topic and not known[1].consumers:
                return known[1]
            self.delete_durable(subscription.client_id, subscription.name)
        entry = self.new_id()
        self.submit(Change([Put(entry, SUBSCRIPTIONS, subscription.encode())]))
        return self._add_durable(entry, subscription)

    def delete_durable(self, client_id: str, name: str) -> None:
        if (client_id, name) not in self._durables:
            raise ProtocolError(f"client {client_id!r} has no durable subscription {name!r}")
        entry, mailbox = self._durables[client_id, name]
        if mailbox.consumers:
            raise ProtocolError(f"the durable subscription {name!r} is in use")
        del self._durables[client_id, name]
        self._purge([entry])
        self._delete(mailbox)

    def detach(self, consumer: Consumer) -> None:
        mailbox = consumer.mailbox
        mailbox.consumers.remove(consumer)
        self._count_cache(mailbox)
        if not mailbox.durable:
            self._delete(mailbox)
        unacked, consumer.unacked = consumer.unacked, {}
        self.give_back(mailbox, unacked.values())

    def _add_durable(self, entry: int, subscription: DurableSubscription) -> Mailbox:
        mailbox = Mailbox(f"subscription/{entry}", subscription.topic)
        self._durables[subscription.client_id, subscription.name] = (entry, mailbox)
        self._topics.setdefault(subscription.topic, []).append(mailbox)
        return mailbox

    def _delete(self, mailbox: Mailbox) -> None:
        assert mailbox.topic is not None
        mailbox.deleted = True
        self._topics[mailbox.topic].remove(mailbox)
        if not self._topics[mailbox.topic]:
            del self._topics[mailbox.topic]
        self._unstored_bytes -= mailbox.unstored_bytes + ENTRY_OVERHEAD * len(mailbox.unstored)
        self._purge([entry for entry in mailbox.ready if entry not in mailbox.unstored])
        mailbox.ready.clear()
        mailbox.unstored.clear()
