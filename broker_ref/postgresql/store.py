"""The PostgreSQL store. It recovers and writes as MySQL's does, fenced by the same epoch."""

import time
from collections.abc import Sequence

from onemaster.broker_ref.errors import Refusal
from onemaster.broker_ref.postgresql.database import NOW, PostgresDatabase
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.contract import READ_BYTES
from onemaster.broker_ref.stores.mysql import MySqlStore

_LARGEST_WRITE = 128 * 1024 * 1024  # in base64, with its ids and names, it fits the 256 MiB of a jsonb


class PostgresStore(MySqlStore):
    def __init__(self, settings: Settings, epoch: int) -> None:
        super().__init__(settings, epoch)
        self.database = PostgresDatabase(settings, timeout=settings.network_timeout / 1000)

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        rows = self.database.rows(
            f"SELECT id, CASE WHEN SUM(size) OVER (ORDER BY place) - size < {READ_BYTES} THEN payload END"
            f" FROM unnest(ARRAY{list(ids)}::BIGINT[]) WITH ORDINALITY AS wanted (id, place)"
            " JOIN onemaster_entries USING (id)"
        )
        present = {entry for entry, _ in rows}
        found: dict[int, bytes | None] = {entry: None for entry in ids if entry not in present}
        found.update((entry, payload) for entry, payload in rows if payload is not None)
        return found

    def _read_clock(self) -> None:
        asked_at = time.monotonic()
        self.clock.set(self.database.row(f"SELECT {NOW}")[0], asked_at)

    def _check_packet_limit(self) -> None:
        if self._largest_write > _LARGEST_WRITE:
            raise Refusal(
                f"on PostgreSQL, maxFrameSize and maxTransactionSize may be at most {_LARGEST_WRITE}"
            )
