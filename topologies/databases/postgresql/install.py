"""Installs PostgreSQL, runs its programs as a user that it accepts, and keeps a data folder to copy."""

import os
import shutil
from pathlib import Path

from onemaster.core.errors import HarnessError, SetupError
from onemaster.topologies.system import user_cache
from onemaster.topologies.system.processes import Process, scratch_folder

PACKAGE = ("postgresql", "18.6")
USER = "onemaster"
PASSWORD_SCRIPT = "password.sql"

_NOBODY = 65534
_PATIENCE_SECONDS = 300


def command(program: str, *arguments: str) -> list[str]:
    words = [str(user_cache.ensure_package(*PACKAGE) / "bin" / program), *arguments]
    if os.geteuid():
        return words
    if not (setpriv := shutil.which("setpriv")):
        raise SetupError("PostgreSQL does not run as root. Install util-linux's setpriv, or be another user")
    # It refuses to run as root. Root's cache and scratch folders are closed to all others, and hold
    # passwords, so they stay closed, and the server keeps the one capability that it needs to enter them.
    return [
        setpriv,
        *(f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"),
        *("--securebits=+no_setuid_fixup", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"),
        *words,
    ]


def new_data_folder(data: Path, first_files: Path) -> None:
    """As image/start.sh does. The password is set now, so that the server never listens without one."""
    for source in (template(), first_files):
        shutil.copytree(source, data, dirs_exist_ok=True)
    _hand_over(data)
    if (script := data / PASSWORD_SCRIPT).exists():
        alone = command("postgres", "--single", "-F", "-D", str(data), "-c", "exit_on_error=on", "postgres")
        _run(["sh", "-c", 'exec "$@" <"$0"', str(script), *alone], data.with_name("password.log"))


def template() -> Path:
    return user_cache.ensure_entry(f"postgresql-data-{PACKAGE[1]}", _initialise) / "data"


def _initialise(entry: Path) -> None:
    work = scratch_folder("postgresql-template")
    (data := work / "data").mkdir(0o700)
    _hand_over(data)
    options = (f"--username={USER}", "--encoding=UTF8", "--locale=C", "--wal-segsize=1", "--no-sync")
    try:
        _run(command("initdb", f"--pgdata={data}", *options), work / "initdb.log")
    except HarnessError as error:
        raise SetupError(f"PostgreSQL cannot initialise a data folder: {error}") from error
    # Other users of this machine can reach the server, so its one account needs a password.
    (data / "pg_hba.conf").write_text("host all,replication all all scram-sha-256\n")
    shutil.copytree(data, entry / "data")
    shutil.rmtree(work)


def _hand_over(data: Path) -> None:
    """PostgreSQL wants a folder that is its user's alone."""
    data.chmod(0o700)
    if not os.geteuid():
        os.chown(data, _NOBODY, _NOBODY)


def _run(words: list[str], log: Path) -> None:
    process = Process(words, log)
    if process.wait(_PATIENCE_SECONDS):
        raise HarnessError(process.last_words())
