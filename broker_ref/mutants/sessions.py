"""Bugs in when a client's request reaches the store."""

from collections.abc import Sequence

from onemaster.broker_ref.assembly import Assembly, EndTerm
from onemaster.broker_ref.core.broker import QUEUE, Broker, Change, Publication
from onemaster.broker_ref.core.frames import FrameParser, ProtocolError
from onemaster.broker_ref.core.mailbox import Delivery
from onemaster.broker_ref.core.session import Session
from onemaster.broker_ref.core.transactions import Transaction
from onemaster.broker_ref.lockers.contract import Grant
from onemaster.broker_ref.stores.contract import Operation, Put, Remove, Store, StoreWrapper


class _ForgetfulSession(Session):
    def deliver(self, delivery: Delivery) -> None:
        super().deliver(delivery)
        if delivery.stored:
            self.broker.submit(Change([Remove(delivery.id)]))


class DeliveryCountsAsAck(Assembly):
    """Removes a message from the store when it delivers it."""

    session_type = _ForgetfulSession


class _EagerSession(Session):
    def __init__(self, broker: Broker, connection: int) -> None:
        super().__init__(broker, connection)
        self._drafts: dict[int, list[Operation]] = {}

    def send_in(self, transaction: Transaction, publication: Publication, receipt: str | None) -> None:
        if publication.persistent and publication.destination.startswith(QUEUE):
            draft = Put(self.broker.new_id(), publication.destination, publication.payload)
            self._drafts.setdefault(id(transaction), []).append(Remove(draft.id))
            self.apply(Change([draft], size=len(draft.payload)), None)
        super().send_in(transaction, publication, receipt)

    def commit(self, transaction: Transaction) -> Change:
        change = super().commit(transaction)
        change.operations += self._drafts.pop(id(transaction), [])
        return change

    def roll_back(self, transaction: Transaction) -> None:
        super().roll_back(transaction)
        self.apply(Change(self._drafts.pop(id(transaction), [])), None)


class RecoversOpenTransactions(Assembly):
    """Stores a transaction's sends as they come, with nothing to tell the next master that it is open."""

    session_type = _EagerSession


_ROUND_TRIP = Remove(-1)  # marks where the store is to end one call and start another


class _PiecemealSession(Session):
    def commit(self, transaction: Transaction) -> Change:
        change = super().commit(transaction)
        change.operations = [step for operation in change.operations for step in (operation, _ROUND_TRIP)]
        return change


class _PiecemealStore(StoreWrapper):
    def write(self, operations: Sequence[Operation]) -> None:
        piece: list[Operation] = []
        for operation in (*operations, _ROUND_TRIP):
            if operation is not _ROUND_TRIP:
                piece.append(operation)
            elif piece:
                super().write(piece)
                piece = []


class CommitsOneByOne(Assembly):
    """Makes one round trip to the store for each operation of a COMMIT."""

    session_type = _PiecemealSession

    def store(self, grant: Grant, end_term: EndTerm) -> Store:
        return _PiecemealStore(super().store(grant, end_term))


class _HastyParser(FrameParser):
    def _take_head(self) -> tuple[str, dict[str, str]] | None:
        if (head := super()._take_head()) is None and self._buffer:
            raise ProtocolError("the frame's headers have no end")
        return head


class _HastySession(Session):
    def __init__(self, broker: Broker, connection: int) -> None:
        super().__init__(broker, connection)
        self._parser = _HastyParser(broker.settings.max_frame_size)


class ExpectsWholeHeaders(Assembly):
    """Takes a frame whose headers have not all arrived for a broken one."""

    session_type = _HastySession
