"""The MySQL store. Every write is fenced by the epoch that its master won."""

import time
from base64 import b64encode
from collections.abc import Sequence

from onemaster.broker_ref.errors import LockLost, Refusal
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.contract import (
    READ_BYTES,
    SCHEDULE,
    Contents,
    Operation,
    Put,
    Store,
    StoreClock,
)
from onemaster.broker_ref.stores.database import NOW, Database, DatabaseError
from onemaster.broker_ref.stores.schema import FENCED

_PAGE_ROWS = 20_000
_PACKET_HEADROOM = 2 * 1024 * 1024  # for ids and mailbox names


class MySqlStore(Store):
    def __init__(self, settings: Settings, epoch: int) -> None:
        self.clock = StoreClock()
        self.epoch = epoch
        self.database = Database(settings, timeout=settings.network_timeout / 1000)
        self._largest_write = max(settings.max_frame_size, settings.max_transaction_size)

    def recover(self) -> Contents:
        self._check_packet_limit()
        self._read_clock()
        contents = Contents(self.epoch)
        last = -1
        while True:
            rows = self.database.rows(
                "SELECT id, mailbox, due FROM onemaster_entries WHERE id > %s ORDER BY id LIMIT %s",
                (last, _PAGE_ROWS),
            )
            for last, mailbox, due in rows:
                if (name := mailbox.decode()) == SCHEDULE:
                    contents.schedule[last] = due
                else:
                    contents.mailboxes.setdefault(name, []).append(last)
            if len(rows) < _PAGE_ROWS:
                return contents

    def write(self, operations: Sequence[Operation]) -> None:
        if self.clock.is_stale():
            self._read_clock()
        removals = [operation.id for operation in operations if not isinstance(operation, Put)]
        try:
            # Only digits, brackets and base64 are quoted here. PyMySQL's escaping is slow on large bodies.
            self.database.execute(
                f"CALL onemaster_write({self.epoch}, '{_puts_json(operations)}', '{removals}')"
            )
        except DatabaseError as error:
            if error.code == FENCED:
                raise LockLost(f"a write was fenced: epoch {self.epoch} is over") from None
            raise

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        listed = ",".join(map(str, ids))
        rows = self.database.rows(
            "SELECT wanted.id, entry.payload FROM ("
            f" SELECT id, SUM(size) OVER (ORDER BY FIELD(id, {listed})) - size AS ahead"
            f" FROM onemaster_entries WHERE id IN ({listed})"
            ") AS wanted LEFT JOIN onemaster_entries AS entry"
            f" ON entry.id = IF(wanted.ahead < {READ_BYTES}, wanted.id, NULL)"
        )
        present = {entry for entry, _ in rows}
        found: dict[int, bytes | None] = {entry: None for entry in ids if entry not in present}
        found.update((entry, payload) for entry, payload in rows if payload is not None)
        return found

    def close(self) -> None:
        self.database.close()

    def interrupt(self) -> None:
        self.database.interrupt()

    def _read_clock(self) -> None:
        asked_at = time.monotonic()
        self.clock.set(self.database.row(f"SELECT {NOW}")[0], asked_at)

    def _check_packet_limit(self) -> None:
        (allowed,) = self.database.row("SELECT @@max_allowed_packet")
        needed = self._largest_write * 4 // 3 + _PACKET_HEADROOM
        if allowed < needed:
            raise Refusal(
                f"the database's max_allowed_packet is {allowed}, and maxFrameSize and maxTransactionSize "
                f"need {needed}: raise it, or lower them"
            )


def _puts_json(operations: Sequence[Operation]) -> str:
    """[[size, payload, [[id, mailbox, due], ...]], ...]: a topic's copies send their payload once."""
    copies: dict[int, list[Put]] = {}
    for operation in operations:
        if isinstance(operation, Put):
            copies.setdefault(id(operation.payload), []).append(operation)
    items = []
    for puts in copies.values():
        places = ",".join(
            f'[{put.id},"{b64encode(put.mailbox.encode()).decode()}",{put.due}]' for put in puts
        )
        items.append(f'[{len(puts[0].payload)},"{b64encode(puts[0].payload).decode()}",[{places}]]')
    return f"[{','.join(items)}]"
