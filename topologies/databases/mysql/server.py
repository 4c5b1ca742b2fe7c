"""A private MySQL or MariaDB server, wherever it runs."""

import secrets
from abc import ABC, abstractmethod
from typing import Any, Protocol

import pymysql
import pymysql.cursors

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.driver import DatabaseLogin
from onemaster.topologies.contracts.ports import Address, accepts_connections

USER = "onemaster"
_PATIENCE_SECONDS = 60


class ServerProcess(Protocol):
    @property
    def running(self) -> bool: ...
    def last_words(self) -> str: ...
    def terminate(self) -> None: ...
    def wait(self, seconds: float) -> object: ...
    def kill(self) -> None: ...
    def starved_seconds(self) -> float: ...


def small_server_options(data: object, *, mariadb: bool) -> list[str]:
    """Small and quick to start, but with every commit still flushed."""
    options = [
        "--no-defaults",
        f"--datadir={data}",
        "--performance-schema=OFF",
        "--innodb-buffer-pool-size=32M",
        "--innodb-use-native-aio=OFF",  # the kernel's supply of AIO contexts is shared by all servers
    ]
    if mariadb:
        return [*options, "--innodb-log-file-size=16M"]
    return [*options, "--loose-mysqlx=OFF", "--loose-innodb-redo-log-capacity=16M"]


def connect(
    address: Address, user: str, password: str, schema: str | None = None
) -> "pymysql.Connection[pymysql.cursors.DictCursor]":
    return pymysql.connect(
        host=address.host,
        port=address.port,
        user=user,
        password=password,
        database=schema,
        autocommit=True,
        ssl_disabled=True,
        connect_timeout=_PATIENCE_SECONDS,
        read_timeout=_PATIENCE_SECONDS,
        cursorclass=pymysql.cursors.DictCursor,
    )


class SqlServer(ABC):
    def __init__(self, address: Address, password: str | None, server_id: int | None, *, mariadb: bool):
        """A `server_id` turns on the binary log, for replication."""
        self.address = address
        self.password = password or secrets.token_hex(12)
        self.is_mariadb = mariadb
        self._server_id = server_id
        self._process: ServerProcess | None = None

    @abstractmethod
    def launch(self) -> None:
        """Begin to start it, unless it runs."""

    @abstractmethod
    def output(self) -> str:
        """All that it has logged, over all its starts."""

    @abstractmethod
    def close(self) -> None: ...

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    def starved_seconds(self) -> float:
        return self._process.starved_seconds() if self._process else 0.0

    def start(self) -> None:
        self.launch()
        process = self._running_process()

        def ready() -> bool:
            if not process.running:
                raise HarnessError(f"the database exited while starting: {process.last_words()}")
            try:
                return bool(self.query("SELECT 1"))
            except HarnessError:
                return False

        wait_for("the database to answer", ready, _PATIENCE_SECONDS, process.last_words, every=0.02)

    def stop(self) -> None:
        process = self._running_process()
        process.terminate()
        process.wait(_PATIENCE_SECONDS)
        self._verify_down()

    def kill(self) -> None:
        self._running_process().kill()
        self._verify_down()

    def new_schema(self) -> DatabaseLogin:
        schema = f"broker_{secrets.token_hex(6)}"
        self.query(f"CREATE DATABASE {schema}")
        return DatabaseLogin(self.address, USER, self.password, schema)

    def query(self, statement: str, *values: object) -> list[dict[str, Any]]:
        try:
            connection = connect(self.address, USER, self.password)
            with connection, connection.cursor() as cursor:
                cursor.execute(statement, values or None)
                return list(cursor.fetchall())
        except pymysql.MySQLError as error:
            raise HarnessError(f"the database refused {statement.split()[0]}: {error}") from error

    def _running_process(self) -> ServerProcess:
        if self._process is None or not self._process.running:
            raise HarnessError("the database is not running")
        return self._process

    def _verify_down(self) -> None:
        if accepts_connections(self.address):
            raise HarnessError(f"the database was ended, but {self.address} still accepts connections")

    def _serving_options(self) -> list[str]:
        options = [
            f"--bind-address={self.address.host}",
            f"--port={self.address.port}",
            "--socket=mysqld.sock",  # relative, because a socket's path may be no longer than 107 bytes
            "--skip-name-resolve",
            "--max-allowed-packet=256M",
            "--innodb-buffer-pool-dump-at-shutdown=OFF",
            "--innodb-buffer-pool-load-at-startup=OFF",
            "--innodb-doublewrite=OFF",  # only the process is ever killed, so no page is torn
        ]
        if not self.is_mariadb:
            options.append("--tls-version=")
        if self._server_id is None:
            return [*options, "--skip-log-bin"]
        return [*options, f"--server-id={self._server_id}", "--log-bin=binlog", "--relay-log=relay"]

    def _accounts_script(self, clients: str) -> str:
        """Other users of this machine can reach the server, so its one account has a password."""
        account = f"'{USER}'@'{clients}'"
        return (
            "SET sql_log_bin = 0;\n"
            f"CREATE USER IF NOT EXISTS {account} IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {account};\n"
        )
