"""PostgreSQL from the user's cache, with a streaming replica."""

import ctypes
import os
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.database import PATIENCE_SECONDS, Database, DatabaseLogin, ServerPlace
from onemaster.topologies.databases.postgresql import install
from onemaster.topologies.system import user_cache
from onemaster.topologies.system.processes import DEAD, start_time
from onemaster.topologies.system.starvation import FamilyStarvation, children_of

_KEPT_DATABASES = 4
_IPC_RMID = 0
_SETTINGS = {
    "unix_socket_directories": "",
    "shared_buffers": "32MB",
    "max_connections": 300,  # three nodes' pools, and the sessions that a dead link leaves behind
    "fsync": "off",  # only processes are ever killed, and a commit's write is with the kernel by then
    "dynamic_shared_memory_type": "mmap",  # in the data folder, so that a kill leaves none in /dev/shm
    "jit": "off",
    "log_checkpoints": "off",
    "log_min_error_statement": "panic",  # a statement may hold megabytes of messages
    "wal_retrieve_retry_interval": "100ms",
}


def query(login: DatabaseLogin, statement: str) -> list[list[Any]]:
    from pg8000 import native  # every pytest run loads this module

    try:
        with native.Connection(
            login.user,
            host=login.address.host,
            port=login.address.port,
            password=login.password,
            database=login.schema,
            ssl_context=False,
            timeout=PATIENCE_SECONDS,
        ) as connection:
            return connection.run(statement) or []
    except native.Error as error:
        cause = error.args[0]["M"] if isinstance(error, native.DatabaseError) else error
        raise HarnessError(f"the database refused {statement.split()[0]}: {cause}") from error


class PostgreSql(Database):
    name = "postgresql"
    title = "PostgreSQL"
    stop_signal = signal.SIGINT  # after SIGTERM it waits for every session to end

    def __init__(self, place: ServerPlace, password: str | None = None, number: int | None = None) -> None:
        super().__init__(place, password, number)
        self._data = place.folder / "data"
        self._databases: list[str] = []
        self._starvation: FamilyStarvation | None = None

    @classmethod
    def find(cls) -> str | None:
        prefix = user_cache.find_package(*install.PACKAGE)
        return f"{install.PACKAGE[1]}, {prefix / 'bin/postgres'}" if prefix else None

    @classmethod
    def prepare(cls, say: Callable[[str], None]) -> None:
        if not cls.find():
            say("installing {} {} into the user's cache, once".format(*install.PACKAGE))
        install.command("postgres")
        install.template()

    def command(self) -> list[str]:
        if not self._data.exists():
            install.new_data_folder(self._data)
            install.set_password(self._data, self.password)
        settings = {**_SETTINGS, "listen_addresses": self.address.host, "port": self.address.port}
        if self.number is not None:
            settings["wal_keep_size"] = "256MB"
        options = (f"--{name}={value}" for name, value in settings.items())
        return install.command("postgres", "-D", str(self._data), *options)

    def start(self) -> None:
        super().start()
        pid, segment = self._pid_and_segment()
        self._starvation = self._starvation or FamilyStarvation(pid)
        # A killed server would leave its System V segment for good. Marked, it goes with its last user.
        ctypes.CDLL(None).shmctl(segment, _IPC_RMID, None)

    def stop(self, *, killed: bool = False) -> None:
        if killed and self._process and self._process.running:
            self._process.terminate(signal.SIGSTOP)  # or it would start new children
            _kill_children(self._pid_and_segment()[0])
        self._starvation = None
        super().stop(killed=killed)

    def answers(self) -> bool:
        try:
            return bool(self._query("SELECT 1"))
        except HarnessError:
            return False

    def new_login(self) -> DatabaseLogin:
        """Each is 7 MB when empty, so only the latest few are kept."""
        if len(self._databases) >= _KEPT_DATABASES:
            self._query(f"DROP DATABASE {self._databases.pop(0)} WITH (FORCE)")
        name = f"broker_{secrets.token_hex(6)}"
        self._query(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
        self._databases.append(name)
        return DatabaseLogin(self.address, install.USER, self.password, name, self.name)

    def follow(self, primary: Self) -> None:
        """Both begin as copies of one folder, which so serves as the base backup."""
        primary.start()
        install.new_data_folder(self._data)
        host, port = primary.address
        source = f"host={host} port={port} user={install.USER} password={primary.password}"
        (self._data / "postgresql.auto.conf").write_text(f"primary_conninfo = '{source}'\n")
        (self._data / "standby.signal").touch()
        self.start()

    def catch_up(self, primary: Self) -> None:
        ((position,),) = primary._query("SELECT pg_current_wal_flush_lsn()::text")
        received = f"SELECT pg_last_wal_receive_lsn() >= '{position}'"  # a promotion replays all of that
        wait_for(
            f"the replica to reach {position}",
            lambda: self._query(received) == [[True]],
            PATIENCE_SECONDS,
            self.launch().last_words,
            every=0.02,
        )

    def promote(self) -> None:
        if self._query(f"SELECT pg_promote(true, {PATIENCE_SECONDS})") != [[True]]:
            raise HarnessError(f"the replica was not promoted: {self.launch().last_words()}")

    def starved_seconds(self) -> float:
        return self._starvation.seconds() if self._starvation else 0.0

    def _pid_and_segment(self) -> tuple[int, int]:
        lines = (self._data / "postmaster.pid").read_text().splitlines()
        return int(lines[0]), int(lines[6].split()[1])

    def _query(self, statement: str) -> list[list[Any]]:
        return query(DatabaseLogin(self.address, install.USER, self.password, "postgres"), statement)


def _kill_children(parent: int) -> None:
    """Each session is a process, which would go on serving for a moment after its parent's death."""

    def all_dead() -> bool:
        living = [child for child in children_of(parent) if start_time(child) not in (DEAD, None)]
        for child in living:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
        return not living

    wait_for("the database's sessions to die", all_dead, PATIENCE_SECONDS, every=0.005)
