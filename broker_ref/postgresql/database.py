"""One connection to PostgreSQL, on which every call is bounded in time."""

import contextlib
import socket
from collections.abc import Sequence
from typing import Any

from pg8000 import native

from onemaster.broker_ref.errors import StoreError
from onemaster.broker_ref.postgresql import schema
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.database import ROW_IS_LOCKED, Database, DatabaseError
from onemaster.broker_ref.stores.schema import FENCED

NOW = "CAST(FLOOR(EXTRACT(EPOCH FROM statement_timestamp()) * 1000) AS BIGINT)"

_LONGEST_LIMIT = 2**31 - 1
# The store and the lockers know errors by MySQL's codes.
_CODES = {
    schema.FENCED_STATE: FENCED,
    "55P03": ROW_IS_LOCKED[0],
    "23505": 1062,  # a duplicate key
    "28000": 1045,  # a login that is not let in
    "28P01": 1045,  # a wrong password
    "3D000": 1049,  # an unknown database
    "3F000": 1049,  # no schema to make tables in
    "42501": 1142,  # a missing privilege
}


class PostgresDatabase(Database):
    """It makes the tables if they are missing.

    Each statement goes as one message, values and all, so the server commits it with no more help from a
    master that may be paused by then.
    """

    def __init__(self, settings: Settings, timeout: float, idle_limit: int = 0) -> None:
        super().__init__(settings, timeout, idle_limit)
        self._session: native.Connection | None = None

    def is_connected(self) -> bool:
        return self._session is not None

    def execute(self, statement: str, arguments: Sequence[object] | None = None) -> int:
        return self._run(statement, arguments)[0]

    def rows(self, statement: str, arguments: Sequence[object] | None = None) -> Sequence[tuple[Any, ...]]:
        return [tuple(row) for row in self._run(statement, arguments)[1] or ()]

    def ping(self) -> None:
        if not self.is_connected():
            raise StoreError(f"the connection to the database at {self.source.address} is closed")
        self.execute("SELECT 1")

    def close(self) -> None:
        session, self._session = self._session, None
        if session and self._socket:
            with contextlib.suppress(native.Error, OSError):
                self._socket.setblocking(False)  # a farewell is not worth a wait
                session.close()
        super().close()

    def _run(self, statement: str, arguments: Sequence[object] | None) -> tuple[int, list[list[Any]] | None]:
        if arguments:
            statement %= tuple(map(_literal, arguments))
        try:
            session = self._session or self._open()
            rows = session.run(statement)
            return session.row_count, rows
        except (native.Error, OSError) as error:
            fields = error.args[0] if isinstance(error, native.DatabaseError) else {}
            code = _CODES.get(fields.get("C", ""), 0)
            if code not in ROW_IS_LOCKED or self._session is None:
                self.close()
            cause = fields.get("M") or error.__cause__ or error
            raise DatabaseError(f"the database at {self.source.address}: {cause}", code) from None

    def _open(self) -> native.Connection:
        link = self._socket = socket.create_connection(self.source.address, self._timeout)
        if self._interrupted:
            raise ConnectionAbortedError("the term is over")
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        try:
            session = native.Connection(
                self.source.user,
                password=self.source.password,
                database=self.source.schema,
                sock=link,
                ssl_context=False,
                startup_params={
                    "default_transaction_isolation": "read committed",
                    "synchronous_commit": "on",
                    "lock_timeout": "2000",
                    "idle_in_transaction_session_timeout": str(min(self._idle_limit * 1000, _LONGEST_LIMIT)),
                },
            )
        except (native.Error, OSError):
            raise
        except Exception as error:  # pg8000's parser, on an answer that is not PostgreSQL's
            raise ConnectionError(f"its greeting was not understood ({error!r})") from None
        if session.run(schema.IS_MADE) != [[True]]:
            session.run(schema.DEFINITION)
        self._session = session
        return session


def _literal(value: object) -> str:
    return f"decode('{value.hex()}', 'hex')" if isinstance(value, bytes) else f"{value:d}"
