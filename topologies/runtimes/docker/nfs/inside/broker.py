"""The broker's processes in a guest. Each signal returns only once it has taken hold."""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from onemaster.topologies.runtimes.docker.nfs.inside.orders import Failure, wait_until
from onemaster.topologies.runtimes.docker.nfs.inside.places import BROKER_LOG

_STATUS = re.compile(rb"^State:\t(\w).*^voluntary_ctxt_switches:\t(\d+)", re.MULTILINE | re.DOTALL)


class _Thread(NamedTuple):
    state: str
    sleeps: int


_GONE = _Thread("gone", 0)


class Broker:
    def __init__(self, exit_file: str) -> None:
        """The harness looks for that file, since asking a guest hundreds of times a second would slow it."""
        self._exit_file = exit_file
        self._group = 0
        self._ended = threading.Event()
        self._clock_offset = 0.0

    def orders(self) -> list[Callable[..., object]]:
        return [self.start, self.terminate, self.kill, self.pause, self.resume, self.await_blocked_calls]

    def start(self, command: list[str], environment: dict[str, str], folder: str, skew: float) -> None:
        if skew != self._clock_offset:
            time.clock_settime(time.CLOCK_REALTIME, time.time() + skew - self._clock_offset)
            self._clock_offset = skew
        with open(BROKER_LOG, "ab") as log:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder,
                env={"PATH": os.environ["PATH"], "HOME": folder, "LANG": "C.UTF-8", **environment},
                start_new_session=True,
            )
        self._group, self._ended = process.pid, threading.Event()
        threading.Thread(target=self._report_end, args=(process, self._ended), daemon=True).start()

    def terminate(self) -> None:
        os.kill(self._group, signal.SIGTERM)

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self._group, signal.SIGKILL)
        wait_until(self._ended.is_set, "the broker to die")

    def pause(self) -> None:
        os.killpg(self._group, signal.SIGSTOP)
        wait_until(lambda: self._thread_states() <= {"T"}, "the broker to freeze")
        if not self._thread_states():
            raise Failure("the broker exited before it could be paused")

    def resume(self) -> None:
        os.killpg(self._group, signal.SIGCONT)
        wait_until(lambda: "T" not in self._thread_states(), "the broker to wake")

    def await_blocked_calls(self, seconds: float) -> None:
        """A call that met an outage sleeps out the NFS client's back-off, even when new ones get through."""
        blocked = {thread: seen for thread in self._threads() if (seen := _look_at(thread)).state == "D"}
        wait_until(
            lambda: all(_look_at(thread) != seen for thread, seen in blocked.items()),
            "the broker's blocked calls to go on",
            seconds,
        )

    def _report_end(self, process: "subprocess.Popen[bytes]", ended: threading.Event) -> None:
        code = process.wait()
        # As in a container, what it started ends with it. Its orphans are this process's, as init.
        with suppress(ProcessLookupError, ChildProcessError):
            os.killpg(process.pid, signal.SIGKILL)
            while True:
                os.waitpid(-process.pid, 0)
        with open(f"{self._exit_file}.new", "w") as file:
            file.write(str(code))
        os.replace(file.name, self._exit_file)
        ended.set()

    def _thread_states(self) -> set[str]:
        return {_look_at(thread).state for thread in self._threads()} - {"Z", _GONE.state}

    def _threads(self) -> list[str]:
        threads: list[str] = []
        for process in filter(str.isdigit, os.listdir("/proc")) if self._group else ():
            with suppress(OSError):  # it has just ended
                if os.getpgid(int(process)) == self._group:
                    threads += (
                        f"/proc/{process}/task/{each}" for each in os.listdir(f"/proc/{process}/task")
                    )
        return threads


def _look_at(thread: str) -> _Thread:
    try:
        with open(f"{thread}/status", "rb", buffering=0) as file:
            found = _STATUS.search(file.read(4096))
    except OSError:
        return _GONE
    return _Thread(found[1].decode(), int(found[2])) if found else _GONE
