"""One scenario's database: a schema, a link to it for each node, and its faults."""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.database import Database, ServerPlace
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Link, LinkFault


class StoreLink(Link, Protocol):
    def lead_to(self, upstream: Address) -> None:
        """Reset every connection, and send new ones elsewhere, as a moved virtual address does."""

    def close(self) -> None: ...


class ScenarioDatabase:
    def __init__(self, server: Database, replica: Database | None = None) -> None:
        self._server = server
        self._replica = replica
        self._log_starts = {each: len(each.place.output()) for each in (server, replica) if each}
        self.links: list[StoreLink] = []
        self.login = server.new_login()

    def start(self) -> None:
        self._server.start()

    def stop(self, *, killed: bool = False) -> None:
        self._server.stop(killed=killed)

    def fail_over(self) -> None:
        if self._replica is None:
            raise HarnessError("there is no replica: use @layout(database_replica=True)")
        # Stalled links let no reply out after the position is read, so all that was confirmed is replicated.
        for link in self.links:
            if link.replies:
                link.impair(LinkFault.STALL)
        self._replica.catch_up(self._server)
        self._server.stop(killed=True)
        self._replica.promote()
        self._server, self._replica = self._replica, None
        for link in self.links:
            link.lead_to(self._server.address)

    def starved_seconds(self) -> float:
        return self._server.starved_seconds()

    def save_logs(self, folder: Path) -> None:
        for (server, start), name in zip(self._log_starts.items(), ("database", "replica"), strict=False):
            (folder / f"{name}.log").write_text(server.place.output()[start:], "utf-8")


class StandingServers:
    """One server of each sort, for a process's scenarios to take turns on. So each is free to break it."""

    def __init__(self, new_place: Callable[[str, type[Database]], ServerPlace]) -> None:
        self.new_place = new_place
        self._servers: dict[type[Database], Database] = {}

    def running(self, kind: type[Database]) -> Database:
        if kind not in self._servers:
            self._servers[kind] = kind(self.new_place(kind.name, kind))
        self._servers[kind].start()
        return self._servers[kind]

    def close(self) -> None:
        while self._servers:
            self._servers.popitem()[1].place.close()
