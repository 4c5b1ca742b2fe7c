"""A connection's open transactions. They live in memory, so one that is open leaves nothing in the store."""

from dataclasses import dataclass, field

from onemaster.broker_ref.core.broker import ENTRY_OVERHEAD, Publication, Settlement
from onemaster.broker_ref.core.frames import ProtocolError


@dataclass
class Transaction:
    publications: list[Publication] = field(default_factory=list)
    settlements: list[Settlement] = field(default_factory=list)
    size: int = 0


class Transactions:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._open: dict[str, Transaction] = {}

    def begin(self, name: str) -> None:
        if name in self._open:
            raise ProtocolError(f"the transaction {name!r} is already open")
        self._open[name] = Transaction()
        self.make_room(name, len(name))

    def make_room(self, name: str, size: int) -> Transaction:
        transaction = self._find(name)
        transaction.size += size + ENTRY_OVERHEAD
        self._bytes += size + ENTRY_OVERHEAD
        if self._bytes > self._max_bytes:
            raise ProtocolError(f"the open transactions are over maxTransactionSize, {self._max_bytes} bytes")
        return transaction

    def close(self, name: str) -> Transaction:
        self._bytes -= self._find(name).size
        return self._open.pop(name)

    def close_all(self) -> list[Transaction]:
        return [self.close(name) for name in list(self._open)]

    def _find(self, name: str) -> Transaction:
        if name not in self._open:
            raise ProtocolError(f"there is no open transaction {name!r}")
        return self._open[name]
