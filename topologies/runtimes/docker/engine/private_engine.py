"""Runs a command beside an engine of its own, in network, mount and PID namespaces with no route out.

The command must be in there too: from outside, traffic for a container would follow the default route.
"""

import ctypes
import fcntl
import itertools
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.runtimes.docker.engine.connection import PRIVATE_VARIABLE
from onemaster.topologies.system.user_cache import cache_root

READY = "ready"
_NEW_MOUNTS, _NEW_PIDS, _NEW_NETWORK = 0x20000, 0x20000000, 0x40000000
_TOOLS = {"dockerd": "docker.io", "ip": "iproute2", "mount": "mount", "mmdebstrap": "mmdebstrap"}


def why_no_private_engine() -> str | None:
    if os.geteuid():
        return "a private engine needs root"
    if lacking := [package for tool, package in _TOOLS.items() if not shutil.which(tool)]:
        return f"a private engine needs `apt-get install {' '.join(lacking)}`"
    return None


def run_beside_private_engine(command: Sequence[str]) -> int:
    """Moves this process into the namespaces for good. Returns the command's exit code."""
    with _free_home() as (home, lock):
        if ctypes.CDLL(None, use_errno=True).unshare(_NEW_MOUNTS | _NEW_PIDS | _NEW_NETWORK):
            raise SetupError(
                f"a private engine needs namespaces, and the kernel says: {os.strerror(ctypes.get_errno())}. "
                "In a container, that takes --privileged."
            )
        environment = {name: value for name, value in os.environ.items() if not name.startswith("DOCKER_")}
        environment[PRIVATE_VARIABLE] = str(home)
        # The first child is the new PID namespace's init. It shares the lock, since it may outlive us.
        keeper = subprocess.Popen(
            [sys.executable, "-P", "-m", "onemaster.topologies.runtimes.docker.engine.keeper", home],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            pass_fds=[lock],
            start_new_session=True,
            text=True,
        )
        try:
            assert keeper.stdout
            if (answer := keeper.stdout.readline().strip()) != READY:
                raise SetupError(f"the private engine did not start: {answer}. See {home / 'engine.log'}")
            return _run(command, environment)
        finally:
            keeper.communicate()


@contextmanager
def _free_home() -> Iterator[tuple[Path, int]]:
    """Engines cannot share their files, so each takes the first folder that no other has locked."""
    for number in itertools.count(1):
        home = cache_root() / "engines" / str(number)
        try:
            home.mkdir(parents=True, exist_ok=True)
            lock = (home / "lock").open("w")
        except OSError as error:
            raise SetupError(
                f"cannot write {home}: {error.strerror}. Set ONEMASTER_CACHE to a writable folder."
            ) from error
        with lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield home, lock.fileno()
            return


def _run(command: Sequence[str], environment: dict[str, str]) -> int:
    try:
        child = subprocess.Popen(command, env=environment)
    except OSError as error:
        raise SetupError(f"cannot run {command[0]}: {error.strerror}") from error
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the terminal sends it to the command too
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda received, _: child.send_signal(received))
    code = child.wait()
    return code if code >= 0 else 128 - code
