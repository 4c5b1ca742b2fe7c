"""MySQL, or MariaDB: whichever this machine has, and MariaDB in a container."""

import secrets
import shutil
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.database import PATIENCE_SECONDS, Database, DatabaseLogin
from onemaster.topologies.contracts.ports import LOOPBACK
from onemaster.topologies.databases.mysql import install

_USER = "onemaster"
_CATCH_UP_SECONDS = 30


def query(login: DatabaseLogin, statement: str, *values: object) -> list[dict[str, Any]]:
    import pymysql.cursors  # every pytest run loads this module

    try:
        connection = pymysql.connect(
            host=login.address.host,
            port=login.address.port,
            user=login.user,
            password=login.password,
            database=login.schema or None,
            autocommit=True,
            ssl_disabled=True,
            connect_timeout=PATIENCE_SECONDS,
            read_timeout=PATIENCE_SECONDS,
            cursorclass=pymysql.cursors.DictCursor,
        )
        with connection, connection.cursor() as cursor:
            cursor.execute(statement, values or None)
            return list(cursor.fetchall())
    except pymysql.MySQLError as error:
        raise HarnessError(f"the database refused {statement.split()[0]}: {error}") from error


class MySql(Database):
    name = "mysql"
    title = "MySQL or MariaDB"
    packages = ("mariadb-server-core", "mariadb-client-core")
    image_steps = Path(__file__).with_name("image")

    @classmethod
    def find(cls) -> str | None:
        program = install.find_mysql()
        return f"{program.version}, {program.path}" if program else None

    @classmethod
    def prepare(cls, say: Callable[[str], None]) -> None:
        if not install.find_mysql():
            say("installing {} {} into the user's cache, once".format(*install.PACKAGE))
        install.ensure_mysql().template()

    def command(self) -> list[str]:
        folder = self.place.folder
        # Other users of this machine can reach the server, so its one account has a password.
        account = f"'{_USER}'@'{'%' if self.place.in_container else LOOPBACK}'"
        (folder / "accounts.sql").write_text(
            "SET sql_log_bin = 0;\n"
            f"CREATE USER IF NOT EXISTS {account} IDENTIFIED BY '{self.password}';\n"
            f"GRANT ALL ON *.* TO {account};\n"
        )
        serving = [*self._serving_options(), f"--init-file={folder / 'accounts.sql'}"]
        if self.place.in_container:
            return ["mariadbd", *install.small_server_options("/data", mariadb=True), *serving, "--user=root"]
        if not (folder / "data").exists():
            shutil.copytree(install.ensure_mysql().template(), folder / "data")
        return [*install.ensure_mysql().command(folder / "data"), *serving, f"--tmpdir={folder}"]

    def new_login(self) -> DatabaseLogin:
        schema = f"broker_{secrets.token_hex(6)}"
        self.query(f"CREATE DATABASE {schema}")
        return DatabaseLogin(self.address, _USER, self.password, schema, self.name)

    def follow(self, primary: Self) -> None:
        self.launch()  # so that both start at once
        primary.start()
        self.start()
        side = "MASTER" if self._is_mariadb else "SOURCE"
        change = "CHANGE MASTER TO" if self._is_mariadb else "CHANGE REPLICATION SOURCE TO"
        names = ("HOST", "PORT", "USER", "PASSWORD", "LOG_FILE", "LOG_POS")
        options = [f"{side}_{name}=%s" for name in names] + [f"{side}_SSL=0"]
        if not self._is_mariadb:
            options.append("GET_SOURCE_PUBLIC_KEY=1")
        values = *primary.address, _USER, primary.password, *primary._log_position()
        self.query(f"{change} {', '.join(options)}", *values)
        self.query("START REPLICA")

    def catch_up(self, primary: Self) -> None:
        function = "MASTER_POS_WAIT" if self._is_mariadb else "SOURCE_POS_WAIT"
        file, position = primary._log_position()
        (row,) = self.query(f"SELECT {function}(%s, %s, %s) AS applied", file, position, _CATCH_UP_SECONDS)
        if row["applied"] is None or row["applied"] < 0:
            status = self.query("SHOW REPLICA STATUS")[0]
            errors = status["Last_IO_Error"] or status["Last_SQL_Error"] or "no error"
            raise HarnessError(f"the replica did not reach {file}:{position}; last seen: {errors}")

    def promote(self) -> None:
        self.query("STOP REPLICA")

    @cached_property
    def _is_mariadb(self) -> bool:
        return self.place.in_container or install.ensure_mysql().is_mariadb

    def query(self, statement: str, *values: object) -> list[dict[str, Any]]:
        return query(DatabaseLogin(self.address, _USER, self.password, ""), statement, *values)

    def _log_position(self) -> tuple[str, int]:
        newest = self.query("SHOW BINARY LOGS")[-1]
        return newest["Log_name"], newest["File_size"]

    def _serving_options(self) -> list[str]:
        options = [
            f"--bind-address={self.address.host}",
            f"--port={self.address.port}",
            "--socket=mysqld.sock",  # relative, because a socket's path may be no longer than 107 bytes
            "--skip-name-resolve",
            "--max-allowed-packet=256M",
            "--innodb-buffer-pool-dump-at-shutdown=OFF",
            "--innodb-buffer-pool-load-at-startup=OFF",
            # Only the process is ever killed, so no page is torn, and a commit that was written is kept.
            "--innodb-doublewrite=OFF",
            "--innodb-flush-log-at-trx-commit=2",
            # Each scenario makes new tables, and many servers share the cores.
            "--innodb-file-per-table=OFF",
            "--innodb-stats-persistent=OFF",
            "--innodb-sync-spin-loops=0",
        ]
        if not self._is_mariadb:
            options.append("--tls-version=")
        if self.number is None:
            return [*options, "--skip-log-bin"]
        return [*options, f"--server-id={self.number}", "--log-bin=binlog", "--relay-log=relay"]
