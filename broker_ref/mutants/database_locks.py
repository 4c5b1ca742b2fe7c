"""Bugs in the lease, the row lock and the fence."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.errors import LockLost, StoreError
from onemaster.broker_ref.lockers.contract import Locker
from onemaster.broker_ref.lockers.lease import LeaseLocker
from onemaster.broker_ref.lockers.row import RowLocker
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.contract import Operation, Store
from onemaster.broker_ref.stores.database import DatabaseError
from onemaster.broker_ref.stores.mysql import MySqlStore
from onemaster.broker_ref.term import Term

T = TypeVar("T")
_DUPLICATE_KEY = 1062


class _UnfencedStore(MySqlStore):
    def write(self, operations: Sequence[Operation]) -> None:
        while True:
            try:
                return super().write(operations)
            except LockLost:  # borrowing the successor's epoch is as good as having no fence
                (self.epoch,) = self.database.row("SELECT epoch FROM onemaster_fence")


class _ReconnectingStore(_UnfencedStore):
    def __init__(self, settings: Settings, epoch: int) -> None:
        super().__init__(settings, epoch)
        self._term_over = threading.Event()

    def write(self, operations: Sequence[Operation]) -> None:
        self._persist(partial(self._write_unless_written, operations))

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        return self._persist(partial(super().read, ids))

    def interrupt(self) -> None:
        self._term_over.set()
        super().interrupt()

    def _write_unless_written(self, operations: Sequence[Operation]) -> None:
        try:
            super().write(operations)
        except DatabaseError as error:
            if error.code != _DUPLICATE_KEY:  # which means that only the reply was lost
                raise

    def _persist(self, call: Callable[[], T]) -> T:
        while True:
            try:
                return call()
            except StoreError:
                if self._term_over.wait(0.02):
                    raise


class _UnwatchedRowLock(RowLocker):
    def alarm(self) -> None:
        return None


class UnfencedRowLock(Assembly):
    """Writes through a database restart, and learns that the lock is gone only at the next keep-alive."""

    def row_locker(self) -> Locker:
        return self.on_engine(_UnwatchedRowLock)(self.settings)

    def mysql_store(self, epoch: int) -> Store:
        return self.on_engine(_ReconnectingStore)(self.settings, epoch)


class _LeaseWithoutDeadline(LeaseLocker):
    def deadline(self, asked_at: float) -> float:
        return math.inf


class _GracefulTerm(Term):
    def end(self, cause: Exception) -> None:
        if isinstance(cause, LockLost):
            self._loop.call_later(0.5, super().end, cause)
        else:
            super().end(cause)


class UnfencedLease(Assembly):
    """Has no fence and no deadline, and finishes the requests in hand before it steps down."""

    term_type = _GracefulTerm

    def lease_locker(self) -> Locker:
        return self.on_engine(_LeaseWithoutDeadline)(self.settings)

    def mysql_store(self, epoch: int) -> Store:
        return self.on_engine(_UnfencedStore)(self.settings, epoch)


class _LocalClockLease(LeaseLocker):
    def now(self) -> str:
        return str(round(time.time() * 1000))


class LeaseOnLocalClock(Assembly):
    """Writes and compares the lease's expiry by the node's own wall clock."""

    def lease_locker(self) -> Locker:
        return self.on_engine(_LocalClockLease)(self.settings)


class _NamedLease(_LeaseWithoutDeadline):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.holder = settings.lease_holder_id or settings.broker_name

    def is_own(self, holder: str) -> bool:
        return False  # as in ActiveMQ, so that namesakes look fine until the first takeover


class RenewsByName(Assembly):
    """Knows the lease's holder only by name, so a deposed master renews its namesake's lease."""

    def lease_locker(self) -> Locker:
        return self.on_engine(_NamedLease)(self.settings)

    def mysql_store(self, epoch: int) -> Store:
        return self.on_engine(_UnfencedStore)(self.settings, epoch)
