"""One connection to MySQL or MariaDB, on which every call is bounded in time."""

import contextlib
import socket
from collections.abc import Iterator, Sequence
from typing import Any

import pymysql
from pymysql.constants import CLIENT

from onemaster.broker_ref.errors import Refusal, StoreError
from onemaster.broker_ref.settings import Settings

NOW = "CAST(UNIX_TIMESTAMP(NOW(3)) * 1000 AS SIGNED)"

ROW_IS_LOCKED = (3572, 1205)  # MySQL's code, MariaDB's

_A_YEAR = 365 * 24 * 3600


class DatabaseError(StoreError):
    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Database:
    """Connects on first use, and again after a failure. A failed statement is never repeated."""

    def __init__(self, settings: Settings, timeout: float, idle_limit: int = _A_YEAR) -> None:
        assert settings.data_source is not None
        self.source = settings.data_source
        self.schema_checked = False
        self._timeout = timeout
        self._idle_limit = min(idle_limit, _A_YEAR)
        self._socket: socket.socket | None = None
        self._connection: pymysql.Connection[pymysql.cursors.Cursor] | None = None
        self._interrupted = False

    def is_connected(self) -> bool:
        return self._connection is not None

    def fileno(self) -> int | None:
        return self._socket.fileno() if self._socket else None

    def execute(self, statement: str, arguments: Sequence[object] | None = None) -> int:
        """Return how many rows matched."""
        with self._cursor() as cursor:
            return cursor.execute(statement, arguments)

    def rows(self, statement: str, arguments: Sequence[object] | None = None) -> Sequence[tuple[Any, ...]]:
        with self._cursor() as cursor:
            cursor.execute(statement, arguments)
            return cursor.fetchall()

    def row(self, statement: str) -> tuple[Any, ...]:
        rows = self.rows(statement)
        if len(rows) != 1:
            raise Refusal(
                f"the schema {self.source.schema} is damaged: {len(rows)} rows, not 1, for {statement}"
            )
        return rows[0]

    def ping(self) -> None:
        """Succeeds only on the session that is already open."""
        if not self.is_connected():
            raise StoreError(f"the connection to the database at {self.source.address} is closed")
        self.execute("DO 1")

    def interrupt(self) -> None:
        self._interrupted = True
        if link := self._socket:
            with contextlib.suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        connection, link, self._connection, self._socket = self._connection, self._socket, None, None
        if connection and connection.open:
            connection.close()
        if link:
            link.close()

    @contextlib.contextmanager
    def _cursor(self) -> Iterator[pymysql.cursors.Cursor]:
        try:
            with (self._connection or self._connect()).cursor() as cursor:
                yield cursor
        except (pymysql.MySQLError, OSError) as error:
            from_server = isinstance(error, pymysql.MySQLError) and len(error.args) == 2
            code, cause = error.args if from_server else (0, str(error))
            if code not in ROW_IS_LOCKED:  # which says nothing against the connection
                self.close()
            raise DatabaseError(f"the database at {self.source.address}: {cause}", code) from None

    def _connect(self) -> "pymysql.Connection[pymysql.cursors.Cursor]":
        link = self._socket = socket.create_connection(self.source.address, self._timeout)
        if self._interrupted:
            raise ConnectionAbortedError("the term is over")
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        link.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        connection = pymysql.Connection(
            user=self.source.user,
            password=self.source.password.encode(),
            database=self.source.schema,
            client_flag=CLIENT.FOUND_ROWS,
            read_timeout=self._timeout,
            write_timeout=self._timeout,
            ssl_disabled=True,
            defer_connect=True,
            autocommit=None,
            init_command=(
                "SET autocommit = 1, time_zone = '+00:00',"
                " sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION',"
                f" lock_wait_timeout = 1, innodb_lock_wait_timeout = 2, wait_timeout = {self._idle_limit}"
            ),
        )
        try:
            connection.connect(link)
        except (pymysql.MySQLError, OSError):
            raise
        except Exception as error:  # PyMySQL's parser, on a greeting that is cut short or is not MySQL's
            raise ConnectionError(f"its greeting was not understood ({error!r})") from None
        self._connection = connection
        return connection
