"""Bugs in what an ack, or the lack of one, removes from the store."""

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.core.broker import Change
from onemaster.broker_ref.core.frames import Frame
from onemaster.broker_ref.core.mailbox import Delivery
from onemaster.broker_ref.core.session import Session
from onemaster.broker_ref.stores.contract import Remove


class _CursorSession(Session):
    on_topics: bool

    def _deliveries_named_by(self, frame: Frame) -> list[Delivery]:
        named = super()._deliveries_named_by(frame)
        consumer = named[-1].consumer
        if bool(consumer.mailbox.topic) == self.on_topics and "transaction" not in frame.headers:
            self.broker.submit(Change([Remove(entry) for entry in consumer.unacked if entry < named[-1].id]))
        return named


class _QueueCursorSession(_CursorSession):
    on_topics = False


class AckCoversEarlierOnes(Assembly):
    """Stores an individual ack as if it were cumulative."""

    session_type = _QueueCursorSession


class _TopicCursorSession(_CursorSession):
    on_topics = True


class SubscriberKeepsOnlyLastAck(Assembly):
    """Stores how far a durable subscriber has come, and not the gaps that it left."""

    session_type = _TopicCursorSession


class _LastOnlySession(Session):
    def _deliveries_named_by(self, frame: Frame) -> list[Delivery]:
        named = super()._deliveries_named_by(frame)
        for delivery in named[:-1]:
            delivery.stored = False
        return named


class CumulativeAckStoresOne(Assembly):
    """Of all that a cumulative ack covers, removes from the store only the message that it names."""

    session_type = _LastOnlySession


class _UnstoredTopicAcksSession(Session):
    def deliver(self, delivery: Delivery) -> None:
        delivery.stored &= delivery.consumer.mailbox.topic is None
        super().deliver(delivery)


class SubscriberAcksNotStored(Assembly):
    """Forgets only in memory what a durable subscriber has consumed."""

    session_type = _UnstoredTopicAcksSession


class _UntidySession(Session):
    def _cancel(self, name: str) -> None:
        consumer = self._consumers[name]
        if len(consumer.mailbox.consumers) > 1:
            self.broker.submit(Change([Remove(entry) for entry in consumer.unacked]))
        super()._cancel(name)


class RivalInheritsOnlyInMemory(Assembly):
    """Hands a leaving consumer's messages to its rivals, and removes them from the store."""

    session_type = _UntidySession
