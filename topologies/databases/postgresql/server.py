"""PostgreSQL with a streaming replica: from the user's cache, or Debian's in a container."""

import ctypes
import os
import secrets
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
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
    packages = ("postgresql",)
    image_steps = Path(__file__).with_name("image")
    stop_signal = signal.SIGINT  # after SIGTERM it waits for every session to end

    def __init__(self, place: ServerPlace, password: str | None = None, number: int | None = None) -> None:
        super().__init__(place, password, number)
        self._data = place.folder / "data"
        quoted = self.password.replace("'", "''")
        self._first_files = {install.PASSWORD_SCRIPT: f"ALTER ROLE {install.USER} PASSWORD '{quoted}'\n"}
        """What the data folder gets before the first start."""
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
        (first_files := self.place.folder / "first").mkdir(exist_ok=True)
        for name, text in self._first_files.items():
            (first_files / name).write_text(text)
        settings = {**_SETTINGS, "listen_addresses": self.address.host, "port": self.address.port}
        if self.number is not None:
            settings["wal_keep_size"] = "256MB"
        options = (f"--{name}={value}" for name, value in settings.items())
        if self.place.in_container:
            return ["sh", "/start.sh", str(first_files), *options]
        if not self._data.exists():
            install.new_data_folder(self._data, first_files)
        return install.command("postgres", "-D", str(self._data), *options)

    def start(self) -> None:
        super().start()
        if pid := self.launch().command_pid:
            self._starvation = self._starvation or FamilyStarvation(pid)
        if not self.place.in_container:
            # A killed server would leave its System V segment for good. Marked, it goes with its last user.
            segment = (self._data / "postmaster.pid").read_text().splitlines()[6].split()[1]
            ctypes.CDLL(None).shmctl(int(segment), _IPC_RMID, None)

    def stop(self, *, killed: bool = False) -> None:
        # A container's processes all die with it.
        if killed and not self.place.in_container and self._process and (pid := self._process.command_pid):
            self._process.terminate(signal.SIGSTOP)  # or it would start new children
            _kill_children(pid)
        self._starvation = None
        super().stop(killed=killed)

    def new_login(self) -> DatabaseLogin:
        """Each is 7 MB when empty, so only the latest few are kept."""
        if len(self._databases) >= _KEPT_DATABASES:
            self.query(f"DROP DATABASE {self._databases.pop(0)} WITH (FORCE)")
        name = f"broker_{secrets.token_hex(6)}"
        self.query(f"CREATE DATABASE {name} STRATEGY FILE_COPY")
        self._databases.append(name)
        return DatabaseLogin(self.address, install.USER, self.password, name, self.name)

    def follow(self, primary: Self) -> None:
        """Both begin as copies of one folder, which so serves as the base backup."""
        primary.start()
        host, port = primary.address
        source = f"host={host} port={port} user={install.USER} password={primary.password}"
        self._first_files = {"postgresql.auto.conf": f"primary_conninfo = '{source}'\n", "standby.signal": ""}
        self.start()

    def catch_up(self, primary: Self) -> None:
        ((position,),) = primary.query("SELECT pg_current_wal_flush_lsn()::text")
        received = f"SELECT pg_last_wal_receive_lsn() >= '{position}'"  # a promotion replays all of that
        wait_for(
            f"the replica to reach {position}",
            lambda: self.query(received) == [[True]],
            PATIENCE_SECONDS,
            self.launch().last_words,
            every=0.02,
        )

    def promote(self) -> None:
        if self.query(f"SELECT pg_promote(true, {PATIENCE_SECONDS})") != [[True]]:
            raise HarnessError(f"the replica was not promoted: {self.launch().last_words()}")

    def starved_seconds(self) -> float:
        return self._starvation.seconds() if self._starvation else 0.0

    def query(self, statement: str) -> list[list[Any]]:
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
