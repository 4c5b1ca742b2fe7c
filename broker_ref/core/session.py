"""One client's conversation: STOMP's commands, in terms of the broker."""

from collections.abc import Callable
from functools import partial

from onemaster.broker_ref.core import payloads
from onemaster.broker_ref.core.broker import (
    ENTRY_OVERHEAD,
    QUEUE,
    TOPIC,
    Broker,
    Change,
    Publication,
    Settlement,
)
from onemaster.broker_ref.core.effects import Close, KeepHeartBeats, Transmit
from onemaster.broker_ref.core.frames import (
    VERSIONS,
    Frame,
    FrameParser,
    ProtocolError,
    encode_frame,
    whole_number,
)
from onemaster.broker_ref.core.mailbox import Consumer, Delivery, Mailbox
from onemaster.broker_ref.core.recovery import DurableSubscription
from onemaster.broker_ref.core.requests import (
    check_login,
    destination_of,
    heart_beats,
    publication_of,
    required,
)
from onemaster.broker_ref.core.transactions import Transaction, Transactions

MAX_SUBSCRIPTIONS = 1000
DEFAULT_PREFETCH = 1000
MAX_PREFETCH = 32767

_BURST_BYTES = 256 * 1024  # delivered before the connection is asked whether it still has room
_ACK_MODES = ("auto", "client", "client-individual")


class Session:
    def __init__(self, broker: Broker, connection: int) -> None:
        self.broker = broker
        self.connection = connection
        self.connected = False
        self.ended = False
        self.hung_up = False
        self._settings = broker.settings
        self._parser = FrameParser(self._settings.max_frame_size)
        self._version = "1.0"
        self._client_id: str | None = None
        self._consumers: dict[str, Consumer] = {}
        self._unacked: dict[int, Delivery] = {}
        self._transactions = Transactions(self._settings.max_transaction_size)
        self._delivered_bytes = 0  # of deliveries not yet settled, which keep their payloads
        self._writable = True
        self._unflushed_bytes = 0
        self._awaited = 0  # changes in flight; replies wait behind them to stay in order

    # From the connection

    def receive(self, data: bytes) -> None:
        if self.ended:
            return
        self._parser.feed(data)
        receipt = None
        try:
            while not self.ended and (frame := self._parser.next_frame()):
                receipt = frame.headers.get("receipt")
                self._handler(frame.command)(frame)
                receipt = None
        except ProtocolError as error:
            self.fail(str(error), receipt)

    def set_writable(self, writable: bool) -> None:
        """Say whether the connection has room, now that all that was transmitted has been handed to it."""
        was_blocked = not self.has_room()
        self._writable, self._unflushed_bytes = writable, 0
        if was_blocked:
            self._refill()

    def hang_up(self) -> None:
        """The client will send nothing more."""
        self.hung_up = True
        if not self.ended:
            self.end()
            self._close_with(b"")

    def end(self) -> None:
        """Roll back what is open, and hand back what was not acknowledged."""
        if self.ended:
            return
        self.ended = True
        for transaction in self._transactions.close_all():
            self.roll_back(transaction)
        for name in list(self._consumers):
            self._cancel(name)
        if self._client_id is not None and self.broker.clients.get(self._client_id) is self:
            del self.broker.clients[self._client_id]

    # From the broker

    def has_room(self) -> bool:
        return (
            self._writable
            and not self.ended
            and self._unflushed_bytes < _BURST_BYTES
            and self._delivered_bytes < self._settings.max_pending_size
        )

    def deliver(self, delivery: Delivery) -> None:
        consumer = delivery.consumer
        headers = {"subscription": consumer.name, "message-id": str(delivery.id)}
        if delivery.redelivered:
            headers["redelivered"] = "true"
        if consumer.ack_mode == "auto":
            change = self.broker.prepare((), [Settlement(delivery, accepted=True)])
            if change.operations:
                self.apply(change, None)
        else:
            headers["ack"] = headers["message-id"]
            consumer.unacked[delivery.id] = self._unacked[delivery.id] = delivery
            self._delivered_bytes += len(delivery.payload)
        data = payloads.message_frame(headers, delivery.payload, self._version)
        self._unflushed_bytes += len(data)
        self.broker.effects.append(Transmit(self.connection, data))

    def check_backlog(self) -> None:
        """Nothing stores what waits for a plain topic subscriber, so one that falls far behind is dropped."""
        mailboxes = [each.mailbox for each in self._consumers.values() if not each.mailbox.durable]
        limit = self._settings.max_pending_size
        if sum(each.unstored_bytes + ENTRY_OVERHEAD * len(each.ready) for each in mailboxes) > limit:
            self.fail(f"too slow: over maxPendingSize, {limit} bytes, is waiting on this connection's topics")

    def fail(self, reason: str, receipt: str | None = None) -> None:
        if self.ended:
            return
        self.end()
        body = reason.encode()
        headers = {"message": reason, "content-type": "text/plain", "content-length": str(len(body))}
        if receipt is not None:
            headers["receipt-id"] = receipt
        if not self.connected:
            headers["version"] = ",".join(VERSIONS)
        self._close_with(encode_frame("ERROR", headers, self._version, body))

    # Replies

    def apply(self, change: Change, receipt: str | None) -> None:
        """Submit a change, and confirm it once it and all before it are stored."""
        if change.operations or change.arrivals or self._awaited:
            self._awaited += 1
            change.then = partial(self._on_applied, receipt)
            self.broker.submit(change)
        else:
            self.confirm(receipt)

    def confirm(self, receipt: str | None) -> None:
        if receipt is not None:
            self.broker.effects.append(Transmit(self.connection, self._receipt_frame(receipt)))

    def _on_applied(self, receipt: str | None) -> None:
        self._awaited -= 1
        self.confirm(receipt)

    def _confirm_after_all_writes(self, receipt: str | None) -> None:
        self._awaited += 1
        self.broker.submit(Change(then=partial(self._on_applied, receipt)))

    def _receipt_frame(self, receipt: str) -> bytes:
        return encode_frame("RECEIPT", {"receipt-id": receipt}, self._version)

    def _close_with(self, last_words: bytes) -> None:
        def close() -> None:
            self.broker.effects += (Transmit(self.connection, last_words), Close(self.connection))

        if self._awaited:
            self.broker.submit(Change(then=close))
        else:
            close()

    # Commands

    def _handler(self, command: str) -> Callable[[Frame], None]:
        if not self.connected:
            if command in ("CONNECT", "STOMP"):
                return self.on_connect
            raise ProtocolError(f"the first frame must be CONNECT, not {command[:40]!r}")
        if command not in _HANDLERS:
            raise ProtocolError(f"expected one of {', '.join(_HANDLERS)}, not {command[:40]!r}")
        handler: Callable[[Frame], None] = getattr(self, _HANDLERS[command])
        return handler

    def on_connect(self, frame: Frame) -> None:
        headers = frame.headers
        offered = {version.strip() for version in headers.get("accept-version", "1.0").split(",")}
        version = max(offered.intersection(VERSIONS), default=None)
        if version is None:
            raise ProtocolError(f"the supported versions are {', '.join(VERSIONS)}")
        check_login(frame, self._settings)
        send_every, expect_every = (
            heart_beats(headers.get("heart-beat", "0,0")) if version != "1.0" else (0, 0)
        )
        if client_id := headers.get("client-id"):
            # The older connection may be half-open, and would otherwise lock its own client out.
            if older := self.broker.clients.get(client_id):
                older.fail(f"another connection took over the client-id {client_id!r}")
            self._client_id = client_id
            self.broker.clients[client_id] = self
        self.connected = True
        self._version = self._parser.version = version
        reply = {
            "version": version,
            "server": "onemaster",
            "session": f"{self.broker.epoch}-{self.connection}",
            "heart-beat": f"{send_every},{expect_every}",
        }
        self.broker.effects += (
            Transmit(self.connection, encode_frame("CONNECTED", reply, "1.0")),
            KeepHeartBeats(self.connection, send_every, expect_every),
        )

    def on_send(self, frame: Frame) -> None:
        receipt, name = frame.headers.get("receipt"), frame.headers.get("transaction")
        publication = publication_of(frame)
        if name is None:
            self.apply(self.broker.prepare((publication,)), receipt)
        else:
            self.send_in(self._transactions.make_room(name, len(publication.payload)), publication, receipt)

    def send_in(self, transaction: Transaction, publication: Publication, receipt: str | None) -> None:
        transaction.publications.append(publication)
        self.apply(Change(), receipt)

    def on_subscribe(self, frame: Frame) -> None:
        headers = frame.headers
        destination = destination_of(frame)
        name = headers.get("id", destination) if self._version == "1.0" else required(frame, "id")
        ack_mode = headers.get("ack", "auto")
        prefetch = whole_number(headers, "activemq.prefetchSize")
        if name in self._consumers:
            raise ProtocolError(f"the subscription id {name!r} is in use")
        if len(self._consumers) >= MAX_SUBSCRIPTIONS:
            raise ProtocolError(f"a connection may have at most {MAX_SUBSCRIPTIONS} subscriptions")
        if ack_mode not in _ACK_MODES:
            raise ProtocolError(f"ack must be one of {', '.join(_ACK_MODES)}, not {ack_mode[:40]!r}")
        if headers.get("selector"):
            raise ProtocolError("selectors are not supported")
        if prefetch == 0:
            raise ProtocolError("activemq.prefetchSize must be at least 1")
        durable_name = headers.get("activemq.subscriptionName")
        mailbox = self._mailbox(destination, durable_name)
        consumer = Consumer(self, name, mailbox, ack_mode, min(prefetch or DEFAULT_PREFETCH, MAX_PREFETCH))
        self._consumers[name] = consumer
        mailbox.consumers.append(consumer)
        if durable_name is None:
            self.apply(Change(), headers.get("receipt"))
        else:
            self._confirm_after_all_writes(headers.get("receipt"))
        self.broker.dispatch(mailbox)

    def _mailbox(self, destination: str, durable_name: str | None) -> Mailbox:
        if durable_name is None:
            is_queue = destination.startswith(QUEUE)
            return self.broker.queue(destination) if is_queue else self.broker.follow_topic(destination)
        if not destination.startswith(TOPIC):
            raise ProtocolError("activemq.subscriptionName applies only to topics")
        return self.broker.durable(DurableSubscription(self._durable_owner(), durable_name, destination))

    def _durable_owner(self) -> str:
        if self._client_id is None:
            raise ProtocolError("a durable subscription needs a client-id header on CONNECT")
        return self._client_id

    def on_unsubscribe(self, frame: Frame) -> None:
        headers = frame.headers
        durable_name = headers.get("activemq.subscriptionName")
        if self._version == "1.0" and "id" not in headers and "destination" in headers:
            names = [
                name
                for name, consumer in self._consumers.items()
                if (consumer.mailbox.topic or consumer.mailbox.name) == headers["destination"]
            ]
        else:
            names = [name for name in [required(frame, "id")] if name in self._consumers]
        if not names and durable_name is None:
            raise ProtocolError(f"there is no subscription {headers.get('id', headers.get('destination'))!r}")
        for name in names:
            self._cancel(name)
        if durable_name is None:
            self.apply(Change(), headers.get("receipt"))
        else:
            self.broker.delete_durable(self._durable_owner(), durable_name)
            self._confirm_after_all_writes(headers.get("receipt"))
        self._refill()

    def _cancel(self, name: str) -> None:
        consumer = self._consumers.pop(name)
        for entry, delivery in consumer.unacked.items():
            del self._unacked[entry]
            self._delivered_bytes -= len(delivery.payload)
        self.broker.detach(consumer)

    def on_settle(self, frame: Frame) -> None:
        headers, accepted = frame.headers, frame.command == "ACK"
        deliveries = self._deliveries_named_by(frame)
        # A rejected message is written again, to the dead-letter queue.
        size = sum(ENTRY_OVERHEAD + (0 if accepted else len(delivery.payload)) for delivery in deliveries)
        name = headers.get("transaction")
        transaction = None if name is None else self._transactions.make_room(name, size)
        for delivery in deliveries:
            del self._unacked[delivery.id], delivery.consumer.unacked[delivery.id]
        settlements = [Settlement(delivery, accepted) for delivery in deliveries]
        if transaction is not None:
            transaction.settlements += settlements
            self.apply(Change(), headers.get("receipt"))
        else:
            self._delivered_bytes -= sum(len(delivery.payload) for delivery in deliveries)
            # One NACK may cover more payloads than one write can carry.
            groups = [settlements] if accepted else [[settlement] for settlement in settlements]
            for group in groups:
                self.apply(
                    self.broker.prepare((), group), headers.get("receipt") if group is groups[-1] else None
                )
        self._refill()

    def _deliveries_named_by(self, frame: Frame) -> list[Delivery]:
        header = "id" if self._version == "1.2" else "message-id"
        text = required(frame, header)
        last = self._unacked.get(int(text)) if text.isascii() and text.isdigit() and len(text) < 20 else None
        if last is None:
            raise ProtocolError(
                f"no delivery with the {header} {text[:40]!r} awaits an answer on this connection"
            )
        if last.consumer.ack_mode != "client":
            return [last]
        covered = []
        for delivery in last.consumer.unacked.values():
            covered.append(delivery)
            if delivery is last:
                break
        return covered

    def _refill(self) -> None:
        for consumer in list(self._consumers.values()):
            if consumer.mailbox.ready:
                self.broker.dispatch(consumer.mailbox)

    def on_begin(self, frame: Frame) -> None:
        self._transactions.begin(required(frame, "transaction"))
        self.apply(Change(), frame.headers.get("receipt"))

    def on_commit(self, frame: Frame) -> None:
        transaction = self._transactions.close(required(frame, "transaction"))
        self._delivered_bytes -= sum(len(delivery.payload) for delivery, _ in transaction.settlements)
        self.apply(self.commit(transaction), frame.headers.get("receipt"))
        self._refill()

    def commit(self, transaction: Transaction) -> Change:
        return self.broker.prepare(transaction.publications, transaction.settlements)

    def on_abort(self, frame: Frame) -> None:
        self.roll_back(self._transactions.close(required(frame, "transaction")))
        self.apply(Change(), frame.headers.get("receipt"))
        self._refill()

    def roll_back(self, transaction: Transaction) -> None:
        """The deliveries that it settled await an answer again."""
        consumers = set()
        for delivery, _ in transaction.settlements:
            consumer = delivery.consumer
            if self._consumers.get(consumer.name) is consumer:
                consumer.unacked[delivery.id] = self._unacked[delivery.id] = delivery
                consumers.add(consumer)
            else:
                self._delivered_bytes -= len(delivery.payload)
                self.broker.give_back(consumer.mailbox, [delivery])
        for consumer in consumers:  # a cumulative ACK goes by this order
            consumer.unacked = dict(sorted(consumer.unacked.items()))

    def on_disconnect(self, frame: Frame) -> None:
        self.end()
        receipt = frame.headers.get("receipt")
        self._close_with(b"" if receipt is None else self._receipt_frame(receipt))


_HANDLERS = {
    "SEND": "on_send",
    "SUBSCRIBE": "on_subscribe",
    "UNSUBSCRIBE": "on_unsubscribe",
    "ACK": "on_settle",
    "NACK": "on_settle",
    "BEGIN": "on_begin",
    "COMMIT": "on_commit",
    "ABORT": "on_abort",
    "DISCONNECT": "on_disconnect",
}
