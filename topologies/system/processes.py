"""Child processes and scratch folders that cannot outlive this process."""

import atexit
import functools
import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.system import reaper
from onemaster.topologies.system.starvation import Starvation

DEAD = "dead"

# Signals act at once. This only bounds the wait on a machine that has all but stopped.
_SIGNAL_SECONDS = 30.0
_LINE_CHARACTERS = 400
_first_use = threading.Lock()


class _Guard:
    def __init__(self) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="onemaster-")).resolve()
        self._reaper = subprocess.Popen(
            [sys.executable, "-I", "-S", reaper.__file__, self.scratch],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.group = self._reaper.pid
        assert self._reaper.stdout
        self._reaper.stdout.read(1)  # its signal handlers are in place
        atexit.register(self._reaper.communicate)


@functools.cache
def _the_guard() -> _Guard:
    return _Guard()


def _guard() -> _Guard:
    with _first_use:
        return _the_guard()


def scratch_folder(prefix: str) -> Path:
    """A new private folder, removed when this process ends at the latest."""
    return Path(tempfile.mkdtemp(prefix=f"{prefix}-", dir=_guard().scratch))


def last_words(output: str) -> str:
    """The end of a log, less the indented frames of a stack trace."""
    lines = [line for line in output.splitlines() if line.strip() and not line.startswith("\t")]
    return " | ".join(line[:_LINE_CHARACTERS] for line in lines[-3:]) or "no output"


def start_time(pid: int) -> str | None:
    """Tells a process from a later one with its id. DEAD for a zombie, and None if it cannot be seen."""
    try:
        state, *fields = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except (OSError, ValueError):
        return None
    return DEAD if state in "ZX" else fields[18]


class Process:
    """A child in the reaper's process group. Each signal returns only once it has taken hold."""

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        environment: Mapping[str, str] | None = None,
        *,
        piped: bool = False,
    ) -> None:
        """With `piped`, standard input and output are left to `ask`, and only errors are logged."""
        self.log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            try:
                self._child = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                    stdout=subprocess.PIPE if piped else output,
                    stderr=output,
                    env={**os.environ, **(environment or {})},
                    process_group=_guard().group,
                    bufsize=0,
                )
            except OSError as error:
                raise HarnessError(f"cannot start {command[0]}: {error}") from error
        self.pid = self._child.pid
        self._starvation = Starvation(self.pid)

    @property
    def exit_code(self) -> int | None:
        return self._child.poll()

    @property
    def running(self) -> bool:
        return self.exit_code is None

    @property
    def command_pid(self) -> int | None:
        return self.pid if self.running else None

    def output(self) -> str:
        """All that this process has logged."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def last_words(self) -> str:
        return last_words(self.output())

    @property
    def pipes(self) -> tuple[io.FileIO, io.FileIO]:
        """To and from a piped child, for one that does not speak in turns."""
        return cast(io.FileIO, self._child.stdin), cast(io.FileIO, self._child.stdout)

    def ask(self, line: str) -> str:
        """Exchange one line with a piped child. An empty answer means that it has gone."""
        assert self._child.stdin
        assert self._child.stdout
        try:
            self._child.stdin.write(f"{line}\n".encode())
        except BrokenPipeError:
            return ""
        return self._child.stdout.readline().decode()

    def wait(self, seconds: float) -> int:
        wait_for(f"process {self.pid} to exit", lambda: not self.running, seconds, self.last_words)
        return self._child.returncode

    def kill(self) -> None:
        self._child.kill()
        self.wait(_SIGNAL_SECONDS)
        for pipe in (self._child.stdin, self._child.stdout):
            if pipe:
                pipe.close()

    def terminate(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Ask it to stop, without waiting: how long that takes is for the caller to judge."""
        self._child.send_signal(how)

    def pause(self) -> None:
        self._child.send_signal(signal.SIGSTOP)
        wait_for(
            f"process {self.pid} to freeze",
            lambda: self._thread_states() == {"T"} or not self.running,
            _SIGNAL_SECONDS,
            self._thread_states,
            every=0.001,
        )
        if not self.running:
            raise HarnessError(f"process {self.pid} exited before it could be paused: {self.last_words()}")

    def resume(self) -> None:
        self._child.send_signal(signal.SIGCONT)
        wait_for(f"process {self.pid} to wake", lambda: "T" not in self._thread_states(), _SIGNAL_SECONDS)

    def starved_seconds(self) -> float:
        return self._starvation.seconds()

    def _thread_states(self) -> set[str]:
        states = set()
        for stat in Path(f"/proc/{self.pid}/task").glob("*/stat"):
            try:
                states.add(stat.read_text().rpartition(") ")[2][0])
            except (OSError, IndexError):
                continue  # the thread has just ended
        return states
