"""A row lock, held by a transaction that stays open."""

import time

from onemaster.broker_ref.lockers.contract import Busy, Grant, Locker, safe_deadline
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.database import ROW_IS_LOCKED, Database, DatabaseError
from onemaster.broker_ref.stores.schema import ensure_schema


class RowLocker(Locker):
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lifetime = settings.lock_session_seconds
        # The database ends a silent session, so a paused or cut-off master cannot keep the row.
        self._session = Database(settings, timeout=self._lifetime, idle_limit=self._lifetime)

    def try_acquire(self) -> Grant | Busy:
        if not self._session.is_connected():
            ensure_schema(self._session)
        self._session.execute("START TRANSACTION")
        try:
            self._session.row("SELECT id FROM onemaster_row_lock WHERE id = 1 FOR UPDATE NOWAIT")
        except DatabaseError as error:
            if error.code not in ROW_IS_LOCKED:
                raise
            return self._busy()
        (epoch,) = self._session.row("SELECT epoch FROM onemaster_fence")
        return Grant(epoch + 1, self.keep_alive()) if self._raise_epoch(epoch) else self._busy()

    def _raise_epoch(self, seen: int) -> bool:
        """On another connection, because this must commit and the lock's transaction must not."""
        other = Database(self._settings, timeout=self._lifetime)
        try:
            return bool(
                other.execute("UPDATE onemaster_fence SET epoch = epoch + 1 WHERE epoch = %s", (seen,))
            )
        finally:
            other.close()

    def _busy(self) -> Busy:
        interval = self._settings.lock_acquire_sleep_interval / 1000
        self._session.execute("ROLLBACK")
        if interval > self._lifetime / 2:  # the session might not last until the next attempt
            self._session.close()
        return Busy("another node", interval)

    def keep_alive(self) -> float:
        asked_at = time.monotonic()
        self._session.ping()
        return safe_deadline(asked_at, self._lifetime, self._settings.lock_keep_alive_period / 1000)

    def alarm(self) -> int | None:
        return self._session.fileno()

    def release(self) -> None:
        self._session.close()
