"""One scenario's cluster, as processes on loopback."""

from collections.abc import Callable
from pathlib import Path

from onemaster.topologies.contracts.driver import Driver, NodePlan
from onemaster.topologies.contracts.ports import Address, ReservedPort
from onemaster.topologies.contracts.runtime import Host, Layout
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.databases.mysql.install import ensure_mysql
from onemaster.topologies.databases.mysql.server import SqlServer
from onemaster.topologies.runtimes.common.arrangement import Arrangement
from onemaster.topologies.runtimes.common.database import StoreLink
from onemaster.topologies.runtimes.local.host import LocalHost
from onemaster.topologies.runtimes.local.server import MySqlServer
from onemaster.topologies.system.relay import Relay


class LocalDeployment(Arrangement):
    def __init__(
        self, topology: Topology, driver: Driver, layout: Layout, logs: Path, server: Callable[[], SqlServer]
    ) -> None:
        super().__init__(topology, driver, layout, logs)
        self._server = server

    def _new_address(self, node: str) -> Address:
        port = ReservedPort()
        self._cleanup.callback(port.close)
        return port.address

    def _new_link(self, name: str, upstream: Address) -> StoreLink:
        return Relay(name, upstream)

    def _new_host(self, plan: NodePlan, store_link: StoreLink | None) -> Host:
        host = LocalHost(
            plan, self._driver, self._logs / f"{plan.name}.log", store_link, self._store_starved_seconds
        )
        self._cleanup.callback(host.close)
        return host

    def _standing_server(self) -> SqlServer:
        return self._server()

    def _new_server(self, password: str | None, server_id: int) -> SqlServer:
        return MySqlServer(ensure_mysql(), password, server_id)
