"""A lease in one row, timed by the database's clock."""

import logging
import os
import time

from onemaster.broker_ref.errors import LockLost
from onemaster.broker_ref.lockers.contract import Busy, Grant, Locker, safe_deadline
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.database import NOW, Database
from onemaster.broker_ref.stores.schema import ensure_schema

log = logging.getLogger(__name__)


class LeaseLocker(Locker):
    def __init__(self, settings: Settings) -> None:
        # A name alone would let two nodes that share it renew each other's lease.
        self.holder = f"{settings.lease_holder_id or settings.broker_name}/{os.urandom(8).hex()}"
        self.duration = settings.lock_acquire_sleep_interval
        self.database = Database(settings, timeout=max(self.duration / 1000, 1.0))
        self._settings = settings
        self._may_hold = False
        self._warned_of_clock = False

    def now(self) -> str:
        """The time that leases go by, as SQL."""
        return NOW

    def is_own(self, holder: str) -> bool:
        return holder == self.holder

    def try_acquire(self) -> Grant | Busy:
        if not self.database.is_connected():
            ensure_schema(self.database)
        held_by, expires, now, epoch = self.database.row(
            f"SELECT holder, expires, {self.now()}, epoch FROM onemaster_lease, onemaster_fence"
        )
        self._compare_clocks(now)
        holder = bytes(held_by).decode(errors="replace")
        if expires >= now and not self.is_own(holder):
            self._may_hold = False
            return Busy(holder, min(expires - now + 1, self.duration) / 1000)
        self._may_hold = True
        asked_at = time.monotonic()
        return Grant(epoch + 1, self.deadline(asked_at)) if self.take(epoch) else Busy("another node", 0.01)

    def take(self, epoch: int) -> int:
        # Matching on the epoch makes this harmless if a stalled link delivers it late.
        return self.database.execute(
            "UPDATE onemaster_lease, onemaster_fence"
            f" SET holder = %s, expires = {self.now()} + %s, epoch = epoch + 1"
            f" WHERE epoch = %s AND (expires < {self.now()} OR holder = %s)",
            (self.holder.encode(), self.duration, epoch, self.holder.encode()),
        )

    def keep_alive(self) -> float:
        asked_at = time.monotonic()
        renewed = self.database.execute(
            f"UPDATE onemaster_lease SET expires = {self.now()} + %s WHERE holder = %s",
            (self.duration, self.holder.encode()),
        )
        if not renewed:
            raise LockLost("another node has taken the lease")
        return self.deadline(asked_at)

    def deadline(self, asked_at: float) -> float:
        return safe_deadline(asked_at, self.duration / 1000, self._settings.lock_keep_alive_period / 1000)

    def step_down(self) -> None:
        """Keep the lease: if only a connection failed, this node can be serving again at once."""
        self.database.close()

    def release(self) -> None:
        if self._may_hold:
            self.database.execute(
                "UPDATE onemaster_lease SET holder = '', expires = 0 WHERE holder = %s",
                (self.holder.encode(),),
            )
        self.database.close()

    def _compare_clocks(self, database_time: int) -> None:
        difference = round(time.time() * 1000) - database_time
        if 0 < self._settings.max_allowable_diff_from_db_time < abs(difference) and not self._warned_of_clock:
            self._warned_of_clock = True
            log.warning(
                "this node's clock is %+d ms from the database's, beyond maxAllowableDiffFromDBTime; "
                "the lease goes by the database's",
                difference,
            )
