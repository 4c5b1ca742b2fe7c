"""One scenario's database: a schema, a link to it for each node, and its faults."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.driver import DatabaseLogin
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Link, LinkFault
from onemaster.topologies.databases.mysql.server import USER, SqlServer

_CATCH_UP_SECONDS = 30


class StoreLink(Link, Protocol):
    def lead_to(self, upstream: Address) -> None:
        """Reset every connection, and send new ones elsewhere, as a moved virtual address does."""

    def close(self) -> None: ...


LinkMaker = Callable[[str, Address], StoreLink]
"""From a name and the far side's address."""


class ScenarioDatabase:
    def __init__(self, new_link: LinkMaker, server: SqlServer, replica: SqlServer | None = None) -> None:
        self._new_link = new_link
        self._server = server
        self._replica = replica
        self._log_starts = {each: len(each.output()) for each in (server, replica) if each}
        self._links: list[StoreLink] = []

    @functools.cached_property
    def _login(self) -> DatabaseLogin:
        return self._server.new_schema()

    def link_for(self, node: str) -> tuple[StoreLink, DatabaseLogin]:
        login = self._login
        link = self._new_link(f"{node}'s database link", self._server.address)
        self._links.append(link)
        return link, replace(login, address=link.address)

    def start(self) -> None:
        self._server.start()

    def stop(self) -> None:
        self._server.stop()

    def kill(self) -> None:
        self._server.kill()

    def fail_over(self) -> None:
        if self._replica is None:
            raise HarnessError("there is no replica: use @layout(database_replica=True)")
        # Stalled links let no reply out after the position is read, so all that was confirmed is replicated.
        for link in self._links:
            if link.replies:
                link.impair(LinkFault.STALL)
        _await_catch_up(self._replica, self._server)
        self._server.kill()
        self._replica.query("STOP REPLICA")
        self._server, self._replica = self._replica, None
        for link in self._links:
            link.lead_to(self._server.address)

    def starved_seconds(self) -> float:
        return self._server.starved_seconds()

    def save_logs(self, folder: Path) -> None:
        for (server, start), name in zip(self._log_starts.items(), ("database", "replica"), strict=False):
            (folder / f"{name}.log").write_text(server.output()[start:], "utf-8")


def replicate(primary: SqlServer, replica: SqlServer) -> None:
    """Start both, which have one password and a server id each, and have the replica follow."""
    replica.launch()  # so that both start at once
    primary.start()
    replica.start()
    file, position = _log_position(primary)
    side = "MASTER" if replica.is_mariadb else "SOURCE"
    change = "CHANGE MASTER TO" if replica.is_mariadb else "CHANGE REPLICATION SOURCE TO"
    names = ("HOST", "PORT", "USER", "PASSWORD", "LOG_FILE", "LOG_POS")
    options = [f"{side}_{name}=%s" for name in names] + [f"{side}_SSL=0"]
    if not replica.is_mariadb:
        options.append("GET_SOURCE_PUBLIC_KEY=1")
    replica.query(f"{change} {', '.join(options)}", *primary.address, USER, primary.password, file, position)
    replica.query("START REPLICA")


def _log_position(server: SqlServer) -> tuple[str, int]:
    newest = server.query("SHOW BINARY LOGS")[-1]
    return newest["Log_name"], newest["File_size"]


def _await_catch_up(replica: SqlServer, primary: SqlServer) -> None:
    function = "MASTER_POS_WAIT" if replica.is_mariadb else "SOURCE_POS_WAIT"
    file, position = _log_position(primary)
    (row,) = replica.query(f"SELECT {function}(%s, %s, %s) AS applied", file, position, _CATCH_UP_SECONDS)
    if row["applied"] is None or row["applied"] < 0:
        status = replica.query("SHOW REPLICA STATUS")[0]
        errors = status["Last_IO_Error"] or status["Last_SQL_Error"] or "no error"
        raise HarnessError(f"the replica did not reach {file}:{position}; last seen: {errors}")
