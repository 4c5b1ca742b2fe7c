"""One private MySQL or MariaDB server on loopback."""

import secrets
import shutil
from pathlib import Path
from typing import Any

import pymysql
import pymysql.cursors

from onemaster.topologies.drivers.driver import DatabaseLogin
from onemaster.topologies.errors import HarnessError
from onemaster.topologies.local.mysql_install import MySqlProgram
from onemaster.topologies.ports import LOOPBACK, ReservedPort, accepts_connections
from onemaster.topologies.processes import Process, scratch_folder
from onemaster.topologies.waiting import wait_for

USER = "onemaster"
_PATIENCE_SECONDS = 60


class MySqlServer:
    def __init__(self, program: MySqlProgram, password: str | None = None, server_id: int | None = None):
        """A `server_id` turns on the binary log, for replication."""
        self.program = program
        self.password = password or secrets.token_hex(12)
        self._server_id = server_id
        self._folder = scratch_folder("mysql")
        self._port = ReservedPort()
        self._process: Process | None = None
        self.address = self._port.address
        self.log = self._folder / "mysqld.log"
        self.log.touch()
        shutil.copytree(program.template(), self._folder / "data")

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    def launch(self) -> None:
        if not self.running:
            self._process = Process(self._command(), self.log)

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
            connection = pymysql.connect(
                host=self.address.host,
                port=self.address.port,
                user=USER,
                password=self.password,
                autocommit=True,
                ssl_disabled=True,
                connect_timeout=_PATIENCE_SECONDS,
                read_timeout=_PATIENCE_SECONDS,
                cursorclass=pymysql.cursors.DictCursor,
            )
            with connection, connection.cursor() as cursor:
                cursor.execute(statement, values or None)
                return list(cursor.fetchall())
        except pymysql.MySQLError as error:
            raise HarnessError(f"the database refused {statement.split()[0]}: {error}") from error

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self._port.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _running_process(self) -> Process:
        if self._process is None or not self._process.running:
            raise HarnessError("the database is not running")
        return self._process

    def _verify_down(self) -> None:
        if accepts_connections(self.address):
            raise HarnessError(f"the database was ended, but {self.address} still accepts connections")

    def _command(self) -> list[str]:
        command = [
            *self.program.command(self._folder / "data"),
            f"--bind-address={LOOPBACK}",
            f"--port={self.address.port}",
            "--socket=mysqld.sock",  # relative, because a socket's path may be no longer than 107 bytes
            f"--tmpdir={self._folder}",
            f"--init-file={self._write_accounts()}",
            "--skip-name-resolve",
            "--max-allowed-packet=256M",
            "--innodb-buffer-pool-dump-at-shutdown=OFF",
            "--innodb-buffer-pool-load-at-startup=OFF",
            "--innodb-doublewrite=OFF",  # only the process is ever killed, so no page is torn
        ]
        if not self.program.is_mariadb:
            command.append("--tls-version=")
        if self._server_id is None:
            return [*command, "--skip-log-bin"]
        return [*command, f"--server-id={self._server_id}", "--log-bin=binlog", "--relay-log=relay"]

    def _write_accounts(self) -> Path:
        """Other users of this machine can reach loopback, so the one account there has a password."""
        account = f"'{USER}'@'{LOOPBACK}'"
        script = self._folder / "accounts.sql"
        script.write_text(
            "SET sql_log_bin = 0;\n"
            f"CREATE USER IF NOT EXISTS {account} IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {account};\n"
        )
        return script
