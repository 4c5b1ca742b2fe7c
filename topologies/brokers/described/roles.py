"""Reads what a node says of its role: in its log, on its status port, or through a command."""

import http.client
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from onemaster.core.validation import Place
from onemaster.core.waiting import poll
from onemaster.topologies.brokers.described.document import Role
from onemaster.topologies.brokers.described.templates import Command
from onemaster.topologies.contracts.driver import RoleReport
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.system.processes import Process

MAX_ANSWER_BYTES = 1024 * 1024
_ASKING_KEYS = {"path", "headers", "command", "timeout"}
_SOURCE_KEYS = {"log": (), "http": ("path", "headers", "timeout"), "command": ("command", "timeout")}
_TIMEOUTS = {"http": 1000, "command": 5000}


class RoleReader:
    def __init__(self, table: Role, place: Place) -> None:
        for key in sorted(table.model_fields_set & _ASKING_KEYS - set(_SOURCE_KEYS[table.source])):
            raise (place / key).error(f'has no meaning with from = "{table.source}"')
        self.command = Command.read(table.command, place / "command") if table.source == "command" else None
        self._table = table
        self._seconds = (table.timeout or _TIMEOUTS.get(table.source, 0)) / 1000

    def read(
        self, plan: NodePlan, output: Callable[[], str], values: Mapping[str, object]
    ) -> RoleReport | None:
        """The pattern that matches last decides, because a log holds the earlier roles too."""
        if self.command:
            said = self._run(self.command.render(values), plan.private_folder)
        else:
            said = self._get(plan) if self._table.source == "http" else output()
        master, slave = _last_match(self._table.master, said), _last_match(self._table.slave, said)
        if master == slave:
            return None
        return RoleReport(
            slave > master, in_sync=bool(self._table.in_sync and self._table.in_sync.search(said))
        )

    def has_won(self, log: str) -> bool:
        return bool(self._table.has_won and self._table.has_won.search(log))

    def _get(self, plan: NodePlan) -> str:
        """Whatever the status code: a slave's health check often answers 503."""
        connection = http.client.HTTPConnection(*plan.status, timeout=self._seconds)
        try:
            connection.request("GET", self._table.path, headers=self._table.headers)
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


def _last_match(pattern: re.Pattern[str], text: str) -> tuple[int, int]:
    """Of two matches that end together, as "active" and "inactive" do, the longer counts as the later."""
    return max(((found.end(), len(found[0])) for found in pattern.finditer(text)), default=(-1, 0))
