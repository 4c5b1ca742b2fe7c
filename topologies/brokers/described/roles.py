"""Reads what a node says of its role: in its log, on its status port, or through a command."""

import http.client
import re
import tempfile
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from onemaster.core.waiting import poll
from onemaster.topologies.brokers.described.headers import read_headers
from onemaster.topologies.brokers.described.tables import Value
from onemaster.topologies.brokers.described.templates import Command
from onemaster.topologies.contracts.driver import RoleReport
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.system.processes import Process

MAX_ANSWER_BYTES = 1024 * 1024
_ASKING_KEYS = ("path", "headers", "command", "timeout")
_SOURCE_KEYS = {"log": (), "http": ("path", "headers", "timeout"), "command": ("command", "timeout")}
_TIMEOUTS = {"http": 1000, "command": 5000}
_MAX_TIMEOUT = 10_000


class RoleReader:
    def __init__(self, value: Value) -> None:
        table = value.table("from", "master", "slave", "in_sync", "has_won", *_ASKING_KEYS)
        self.source = table["from"].choice(_SOURCE_KEYS)
        for key in _ASKING_KEYS:
            if table[key] and key not in _SOURCE_KEYS[self.source]:
                raise table[key].place.error(f'has no meaning with from = "{self.source}"')
        self._master, self._slave = _pattern(table["master"]), _pattern(table["slave"])
        self.in_sync = _pattern(table["in_sync"]) if table["in_sync"] else None
        self._has_won = _pattern(table["has_won"]) if table["has_won"] else None
        self.command = Command.read(table["command"]) if self.source == "command" else None
        self._headers = read_headers(table["headers"])
        self._path = table["path"].line("/")
        if not re.fullmatch(r"/[!-~]*", self._path):
            raise table["path"].wrong("a percent-encoded path on the status port, such as /status")
        timeout = table["timeout"]
        self._seconds = (
            timeout.number(100, _MAX_TIMEOUT) if timeout else _TIMEOUTS.get(self.source, 0)
        ) / 1000

    def read(
        self, plan: NodePlan, output: Callable[[], str], values: Mapping[str, object]
    ) -> RoleReport | None:
        """The pattern that matches last decides, because a log holds the earlier roles too."""
        if self.command:
            said = self._run(self.command.render(values), plan.private_folder)
        else:
            said = self._get(plan) if self.source == "http" else output()
        master, slave = _last_match(self._master, said), _last_match(self._slave, said)
        if master == slave:
            return None
        return RoleReport(slave > master, in_sync=bool(self.in_sync and self.in_sync.search(said)))

    def has_won(self, log: str) -> bool:
        return bool(self._has_won and self._has_won.search(log))

    def _get(self, plan: NodePlan) -> str:
        """Whatever the status code: a slave's health check often answers 503."""
        connection = http.client.HTTPConnection(*plan.status, timeout=self._seconds)
        try:
            connection.request("GET", self._path, headers=self._headers)
            answer = connection.getresponse()
            return f"HTTP {answer.status}\n{answer.read(MAX_ANSWER_BYTES).decode(errors='replace')}"
        except (OSError, http.client.HTTPException):
            return ""
        finally:
            connection.close()

    def _run(self, command: list[str], folder: Path) -> str:
        with tempfile.NamedTemporaryFile(prefix="role-", dir=folder) as log:
            process = Process(command, Path(log.name))
            try:
                finished = poll(lambda: not process.running, self._seconds)
            finally:
                process.kill()
            return log.read(MAX_ANSWER_BYTES).decode(errors="replace") if finished else ""


def _pattern(value: Value) -> re.Pattern[str]:
    try:
        with warnings.catch_warnings(action="error"):  # such as for [[:digit:]], which is not what it seems
            pattern = re.compile(value.text(), re.MULTILINE)
    except (re.error, Warning, ValueError, OverflowError, RecursionError) as error:
        raise value.place.error(f"is not a regular expression of Python's: {error}") from None
    if pattern.search(""):
        raise value.place.error("matches even when the node has said nothing")
    return pattern


def _last_match(pattern: re.Pattern[str], text: str) -> tuple[int, int]:
    """Of two matches that end together, as "active" and "inactive" do, the longer counts as the later."""
    return max(((found.end(), len(found[0])) for found in pattern.finditer(text)), default=(-1, 0))
