"""Run as the init of a private engine's namespaces: starts the engine, and ends it when its input closes.

The kernel kills whatever is left in there once this exits. A paused container could not be killed that way,
so containers are first removed through the engine.
"""

import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import poll, wait_for
from onemaster.topologies.runtimes.docker.engine.connection import PATIENCE_SECONDS, asking_engine, client
from onemaster.topologies.runtimes.docker.engine.ownership import remove_owned
from onemaster.topologies.runtimes.docker.engine.private_engine import READY
from onemaster.topologies.system.processes import last_words

_LONGEST_SOCKET_PATH = 107


def _isolate() -> None:
    Path("/etc/docker").mkdir(exist_ok=True)
    for command in (
        "mount --make-rslave /",
        "mount -t proc proc /proc",
        "mount -t tmpfs tmpfs /run",  # hides the machine's engine, and its containerd
        "mount -t tmpfs tmpfs /etc/docker",
        "ip link set lo up",
    ):
        done = subprocess.run(command.split(), capture_output=True, text=True)
        if done.returncode:
            raise HarnessError(f"`{command}` failed: {last_words(done.stderr)}")
    # A small table of connections for each container, where the kernel can, makes listing them quick.
    with suppress(OSError):
        Path("/proc/sys/net/ipv4/tcp_child_ehash_entries").write_text("4096")


def _start_engine(home: Path) -> "subprocess.Popen[bytes]":
    # The second socket is for looking inside from another terminal.
    sockets = [
        each for each in ("/run/docker.sock", f"{home}/docker.sock") if len(each) <= _LONGEST_SOCKET_PATH
    ]
    settings = {
        "data-root": str(home / "data"),
        "hosts": [f"unix://{each}" for each in sockets],
        # There is nowhere to forward to, so there is nothing to filter or translate.
        "bridge": "none",
        "iptables": False,
        "ip-forward": False,
        "ip-masq": False,
        # Under a common parent, all containers together would get the processor share of one process.
        "cgroup-parent": "/",
        "exec-opts": ["native.cgroupdriver=cgroupfs"],
    }
    Path("/etc/docker/daemon.json").write_text(json.dumps(settings))
    with (home / "engine.log").open("wb") as log:
        return subprocess.Popen(["dockerd"], stdin=subprocess.DEVNULL, stdout=log, stderr=log)


def _await_answer(engine: "subprocess.Popen[bytes]", log: Path) -> None:
    def answers() -> bool:
        if engine.poll() is not None:
            raise HarnessError(log.read_text(errors="replace").strip().rpartition("\n")[2])
        with suppress(HarnessError), asking_engine("answer"):
            return bool(client().ping())
        return False

    wait_for("it to answer", answers, PATIENCE_SECONDS, every=0.05)


def _end_the_command() -> None:
    """What was started from outside has no parent in here."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if process.name != "1" and (process / "stat").read_text().rpartition(") ")[2].split()[1] == "0":
                os.kill(int(process.name), signal.SIGKILL)


def _keep(home: Path) -> None:
    _isolate()
    engine = _start_engine(home)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # has the kernel reap the orphans that an init inherits
    try:
        _await_answer(engine, home / "engine.log")
        remove_owned(lambda owner: True)  # the home is locked, so every earlier owner is gone
        with suppress(BrokenPipeError):
            os.write(sys.stdout.fileno(), f"{READY}\n".encode())
        sys.stdin.read()
        _end_the_command()
        remove_owned(lambda owner: True)
    finally:
        engine.terminate()
        poll(lambda: engine.poll() is not None, PATIENCE_SECONDS)


if __name__ == "__main__":
    if os.getpid() != 1:
        sys.exit("this is started by `python -m onemaster.topologies.docker`, in namespaces of its own")
    try:
        _keep(Path(sys.argv[1]))
    except (HarnessError, OSError) as error:
        print(error)
