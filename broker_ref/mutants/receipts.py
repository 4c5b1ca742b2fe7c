"""Bugs that confirm one sort of request before it is stored."""

from collections.abc import Callable

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.core.frames import Frame
from onemaster.broker_ref.core.session import Session


def hasty_with(command: str) -> type[Session]:
    class HastySession(Session):
        def _handler(self, given: str) -> Callable[[Frame], None]:
            handle = super()._handler(given)

            def confirm_at_once(frame: Frame) -> None:
                receipt = frame.headers.pop("receipt", None)
                handle(frame)
                self.confirm(receipt)

            return confirm_at_once if given == command else handle

    return HastySession


class ReceiptBeforeWrite(Assembly):
    """Confirms a SEND as soon as it has read it."""

    session_type = hasty_with("SEND")


class AckReceiptBeforeWrite(Assembly):
    """Confirms an ACK as soon as it has read it."""

    session_type = hasty_with("ACK")


class CommitReceiptBeforeWrite(Assembly):
    """Confirms a COMMIT as soon as it has read it."""

    session_type = hasty_with("COMMIT")


class SubscribeReceiptBeforeWrite(Assembly):
    """Confirms a durable SUBSCRIBE as soon as it has read it."""

    session_type = hasty_with("SUBSCRIBE")
