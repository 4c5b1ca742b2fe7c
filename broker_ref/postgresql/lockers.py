"""The lease and the row lock on PostgreSQL."""

from onemaster.broker_ref.lockers.lease import LeaseLocker
from onemaster.broker_ref.lockers.row import RowLocker
from onemaster.broker_ref.postgresql.database import NOW, PostgresDatabase
from onemaster.broker_ref.settings import Settings


class PostgresLeaseLocker(LeaseLocker):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.database = PostgresDatabase(settings, timeout=max(self.duration / 1000, 1.0))

    def now(self) -> str:
        return NOW

    def take(self, epoch: int) -> int:
        # An UPDATE changes one table. The epoch is locked first, so that both rows change or neither does.
        return self.database.execute(
            "WITH fence AS (SELECT FROM onemaster_fence WHERE epoch = %s FOR UPDATE),"
            f" lease AS (UPDATE onemaster_lease SET holder = %s, expires = {self.now()} + %s FROM fence"
            f" WHERE expires < {self.now()} OR holder = %s RETURNING 1)"
            " UPDATE onemaster_fence SET epoch = epoch + 1 FROM lease",
            (epoch, self.holder.encode(), self.duration, self.holder.encode()),
        )


class PostgresRowLocker(RowLocker):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._session = PostgresDatabase(settings, timeout=self._lifetime, idle_limit=self._lifetime)

    def _raise_epoch(self, seen: int) -> bool:
        other = PostgresDatabase(self._settings, timeout=self._lifetime)
        try:
            return bool(
                other.execute("UPDATE onemaster_fence SET epoch = epoch + 1 WHERE epoch = %s", (seen,))
            )
        finally:
            other.close()
