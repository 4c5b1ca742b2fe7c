"""One scenario's database: a schema, a link to it for each node, and its faults."""

import functools
from pathlib import Path

from onemaster.topologies.drivers.driver import DatabaseLogin
from onemaster.topologies.errors import HarnessError
from onemaster.topologies.local.mysql_install import MySqlProgram
from onemaster.topologies.local.mysql_server import USER, MySqlServer
from onemaster.topologies.local.relay import Relay
from onemaster.topologies.runtime import LinkFault

_CATCH_UP_SECONDS = 30


class LocalDatabase:
    def __init__(self, server: MySqlServer, replica: MySqlServer | None = None) -> None:
        self._server = server
        self._replica = replica
        self._log_starts = {each: each.log.stat().st_size for each in (server, replica) if each}
        self._links: list[Relay] = []

    @functools.cached_property
    def _login(self) -> DatabaseLogin:
        return self._server.new_schema()

    def link_for(self, node: str) -> tuple[Relay, DatabaseLogin]:
        link = Relay(f"{node}'s database link", self._server.address)
        self._links.append(link)
        return link, DatabaseLogin(link.address, USER, self._server.password, self._login.schema)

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

    def save_logs(self, folder: Path) -> None:
        for (server, start), name in zip(self._log_starts.items(), ("database", "replica"), strict=False):
            (folder / f"{name}.log").write_bytes(server.log.read_bytes()[start:])


def replicated_pair(program: MySqlProgram) -> tuple[MySqlServer, MySqlServer]:
    primary = MySqlServer(program, server_id=1)
    replica = MySqlServer(program, primary.password, server_id=2)
    try:
        replica.launch()  # so that both start at once
        primary.start()
        replica.start()
        file, position = _log_position(primary)
        side = "MASTER" if program.is_mariadb else "SOURCE"
        change = "CHANGE MASTER TO" if program.is_mariadb else "CHANGE REPLICATION SOURCE TO"
        names = ("HOST", "PORT", "USER", "PASSWORD", "LOG_FILE", "LOG_POS")
        options = [f"{side}_{name}=%s" for name in names] + [f"{side}_SSL=0"]
        if not program.is_mariadb:
            options.append("GET_SOURCE_PUBLIC_KEY=1")
        replica.query(
            f"{change} {', '.join(options)}", *primary.address, USER, primary.password, file, position
        )
        replica.query("START REPLICA")
    except BaseException:
        primary.close()
        replica.close()
        raise
    return primary, replica


def _log_position(server: MySqlServer) -> tuple[str, int]:
    newest = server.query("SHOW BINARY LOGS")[-1]
    return newest["Log_name"], newest["File_size"]


def _await_catch_up(replica: MySqlServer, primary: MySqlServer) -> None:
    function = "MASTER_POS_WAIT" if replica.program.is_mariadb else "SOURCE_POS_WAIT"
    file, position = _log_position(primary)
    (row,) = replica.query(f"SELECT {function}(%s, %s, %s) AS applied", file, position, _CATCH_UP_SECONDS)
    if row["applied"] is None or row["applied"] < 0:
        status = replica.query("SHOW REPLICA STATUS")[0]
        errors = status["Last_IO_Error"] or status["Last_SQL_Error"] or "no error"
        raise HarnessError(f"the replica did not reach {file}:{position}; last seen: {errors}")
