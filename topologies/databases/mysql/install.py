"""Finds or installs a MySQL or MariaDB server, and keeps an initialised data folder to copy."""

import functools
import hashlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from onemaster.core.errors import HarnessError, SetupError
from onemaster.topologies.system import user_cache
from onemaster.topologies.system.processes import Process, scratch_folder

PACKAGE = ("mysql-server", "9.6.0")
CHOICE_VARIABLE = "ONEMASTER_MYSQLD"
_INITIALISE_SECONDS = 300


def small_server_options(data: object, *, mariadb: bool) -> list[str]:
    """Small, and quick to start."""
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


@dataclass(frozen=True)
class MySqlProgram:
    path: Path
    version: str

    @property
    def is_mariadb(self) -> bool:
        return "MariaDB" in self.version

    def command(self, data: Path) -> list[str]:
        return [str(self.path), *self._options(data)]

    def _options(self, data: Path) -> list[str]:
        options = small_server_options(data, mariadb=self.is_mariadb)
        if os.geteuid() == 0:
            options.append("--user=root")
        return options

    def template(self) -> Path:
        digest = hashlib.sha256(f"{self.path} {self.version}".encode()).hexdigest()[:12]
        return user_cache.ensure_entry(f"mysql-data-{digest}", self._initialise) / "data"

    def _initialise(self, entry: Path) -> None:
        # In scratch space first: distributions confine their mysqld, but let it write temporary files.
        work = scratch_folder("mysql-template")
        data = work / "data"
        if self.is_mariadb:
            prefix = self.path.parent.parent
            script = shutil.which("mariadb-install-db", path=f"{prefix}/bin:{prefix}/scripts")
            command = [script or "mariadb-install-db", *self._options(data), f"--basedir={prefix}"]
            command += ["--auth-root-authentication-method=socket", "--skip-test-db"]
        else:
            command = [*self.command(data), "--initialize-insecure"]
        try:
            process = Process(command, work / "initialise.log")
            if process.wait(_INITIALISE_SECONDS):
                raise HarnessError(process.last_words())
        except HarnessError as error:
            raise SetupError(
                f"{self.path} cannot initialise a data folder: {error}\n"
                f"Set {CHOICE_VARIABLE}=cache to use a private MySQL, or to the path of another server."
            ) from error
        (data / "auto.cnf").unlink(missing_ok=True)  # a replica needs a server id of its own
        shutil.copytree(data, entry / "data")
        shutil.rmtree(work)


def find_mysql() -> MySqlProgram | None:
    choice = os.environ.get(CHOICE_VARIABLE)
    if choice == "":
        raise SetupError(f"{CHOICE_VARIABLE} is empty. Set it, or unset it for the default database")
    if choice and choice != "cache":
        return _identify(Path(choice))
    if not choice and (on_path := shutil.which("mariadbd") or shutil.which("mysqld")):
        return _identify(Path(on_path))
    cached = user_cache.find_package(*PACKAGE)
    return _identify(cached / "bin" / "mysqld") if cached else None


def ensure_mysql() -> MySqlProgram:
    return find_mysql() or _identify(user_cache.ensure_package(*PACKAGE) / "bin" / "mysqld")


@functools.cache
def _identify(path: Path) -> MySqlProgram:
    advice = f"Set {CHOICE_VARIABLE}=cache to use a private MySQL."
    try:
        answer = subprocess.run([path, "--no-defaults", "--version"], capture_output=True, text=True)
    except OSError as error:
        raise SetupError(f"cannot run the database server {path}: {error.strerror}. {advice}") from error
    version = re.search(r"\bVer (\d\S*)", answer.stdout)
    if not version:
        raise SetupError(f"{path} is not a working MySQL or MariaDB server: {answer.stderr.strip()} {advice}")
    return MySqlProgram(path.resolve(), version[1])
