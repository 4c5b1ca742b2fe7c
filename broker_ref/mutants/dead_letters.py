"""Bugs in what goes to the dead-letter queue."""

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.core.broker import DEAD_LETTERS, Change, Settlement
from onemaster.broker_ref.core.frames import Frame
from onemaster.broker_ref.core.mailbox import Delivery
from onemaster.broker_ref.core.session import Session
from onemaster.broker_ref.stores.contract import Put


def _dead_letters_in(change: Change) -> list[Put]:
    return [each for each in change.operations if isinstance(each, Put) and each.mailbox == DEAD_LETTERS]


class _CopyingSession(Session):
    def apply(self, change: Change, receipt: str | None) -> None:
        change.operations = [*_dead_letters_in(change)] or change.operations
        super().apply(change, receipt)


class DeadLetterKeepsOriginal(Assembly):
    """Copies a rejected message to the dead-letter queue, and leaves it in its own queue's store."""

    session_type = _CopyingSession


class _CarelessSession(Session):
    def apply(self, change: Change, receipt: str | None) -> None:
        change.operations = [each for each in change.operations if each not in _dead_letters_in(change)]
        super().apply(change, receipt)


class DeadLettersNotStored(Assembly):
    """Removes a rejected message, and does not store the dead letter."""

    session_type = _CarelessSession


class _ImpatientSession(Session):
    def deliver(self, delivery: Delivery) -> None:
        if delivery.redelivered and delivery.consumer.mailbox.name != DEAD_LETTERS:
            self.broker.submit(self.broker.prepare((), [Settlement(delivery, accepted=False)]))
        else:
            super().deliver(delivery)


class RedeliveryCountsAsRejection(Assembly):
    """Dead-letters a message whose consumer merely went away."""

    session_type = _ImpatientSession


class _HastySession(Session):
    def on_settle(self, frame: Frame) -> None:
        if frame.command == "NACK":
            frame.headers.pop("transaction", None)
        super().on_settle(frame)


class RejectionIgnoresItsTransaction(Assembly):
    """Dead-letters a message at once, though its rejection is in a transaction."""

    session_type = _HastySession


class _SweepingSession(Session):
    def on_settle(self, frame: Frame) -> None:
        if frame.command == "NACK" and (earlier := self._deliveries_named_by(frame)[:-1]):
            super().on_settle(Frame("ACK", {"id": str(earlier[-1].id)}, b""))
        super().on_settle(frame)


class CumulativeRejectionAcksTheRest(Assembly):
    """Dead-letters the message that a cumulative rejection names, and consumes those before it."""

    session_type = _SweepingSession
