"""Bugs that show only when the wall clock jumps after start-up."""

import time

from onemaster.broker_ref.assembly import Assembly, EndTerm
from onemaster.broker_ref.errors import LockLost
from onemaster.broker_ref.lockers.contract import Busy, Grant, Locker
from onemaster.broker_ref.lockers.lease import LeaseLocker
from onemaster.broker_ref.stores.contract import Store, StoreClock, StoreWrapper
from onemaster.broker_ref.term import Term


class _WallClockTerm(Term):
    def __init__(self, deadline: float) -> None:
        self.extend(deadline)
        super().__init__(deadline)

    def extend(self, deadline: float) -> None:
        self._wall_deadline = time.time() + deadline - time.monotonic()
        super().extend(deadline)

    def in_force(self) -> bool:
        if time.time() >= self._wall_deadline:
            self.end(LockLost("the lock was not renewed in time"))
        return super().in_force()


class DeadlineOnWallClock(Assembly):
    """Counts what is left of its lease on the wall clock."""

    term_type = _WallClockTerm


class _CorrectedLease(LeaseLocker):
    _correction: int | None = None

    def try_acquire(self) -> Grant | Busy:
        if self._correction is None:
            self._correction = self.database.row(f"SELECT {super().now()}")[0] - round(time.time() * 1000)
        return super().try_acquire()

    def now(self) -> str:
        return str(round(time.time() * 1000) + (self._correction or 0))


class ComparesClocksOnce(Assembly):
    """Times the lease by its own clock, corrected by the difference from the database's at its start."""

    def lease_locker(self) -> Locker:
        return self.on_engine(_CorrectedLease)(self.settings)


class _WallClock(StoreClock):
    def earliest(self) -> int:
        return int(time.time() * 1000)

    def latest(self) -> int:
        return self.earliest() + 1


class SchedulesOnWallClock(Assembly):
    """Reckons due times by its own wall clock, and not by the store's."""

    def store(self, grant: Grant, end_term: EndTerm) -> Store:
        store = StoreWrapper(super().store(grant, end_term))
        store.clock = _WallClock()
        return store
