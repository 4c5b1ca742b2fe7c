"""Bugs in how a transaction ends."""

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.core.broker import Broker, Change
from onemaster.broker_ref.core.session import Session
from onemaster.broker_ref.core.transactions import Transaction, Transactions
from onemaster.broker_ref.stores.contract import Put, Remove


class _LeakySession(Session):
    def roll_back(self, transaction: Transaction) -> None:
        super().roll_back(transaction)
        if not self.ended:
            self.broker.submit(Change(self.broker.prepare(transaction.publications).operations))


class AbortStoresSends(Assembly):
    """Stores an aborted transaction's sends, where the next master finds them."""

    session_type = _LeakySession


class _UnforgivingSession(Session):
    def roll_back(self, transaction: Transaction) -> None:
        super().roll_back(transaction)
        if not self.ended:
            self.broker.submit(Change([Remove(delivery.id) for delivery, _ in transaction.settlements]))


class AbortStoresAcks(Assembly):
    """Takes an aborted transaction's acks back only in memory."""

    session_type = _UnforgivingSession


class _OneTrackSession(Session):
    def commit(self, transaction: Transaction) -> Change:
        change = super().commit(transaction)
        first = next((each.mailbox for each in change.operations if isinstance(each, Put)), None)
        change.operations = [
            each for each in change.operations if not isinstance(each, Put) or each.mailbox == first
        ]
        return change


class CommitStoresOneDestination(Assembly):
    """Stores only those sends of a transaction that go where its first one does."""

    session_type = _OneTrackSession


class _AllAlikeSession(Session):
    def commit(self, transaction: Transaction) -> Change:
        persistent = all(each.persistent for each in transaction.publications)
        transaction.publications = [each._replace(persistent=persistent) for each in transaction.publications]
        return super().commit(transaction)


class CommitFollowsATransient(Assembly):
    """Stores none of a transaction's sends if one of them is not persistent."""

    session_type = _AllAlikeSession


class _UnforgettingTransactions(Transactions):
    def close(self, name: str) -> Transaction:
        self._bytes += self._find(name).size
        return super().close(name)


class _UnforgettingSession(Session):
    def __init__(self, broker: Broker, connection: int) -> None:
        super().__init__(broker, connection)
        self._transactions = _UnforgettingTransactions(broker.settings.max_transaction_size)


class TransactionsAddUp(Assembly):
    """Counts a connection's ended transactions, too, against the limit on its open ones."""

    session_type = _UnforgettingSession
