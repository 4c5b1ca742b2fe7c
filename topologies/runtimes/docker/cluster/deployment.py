"""One scenario's cluster, as containers on a testbed."""

from dataclasses import replace
from pathlib import Path

from onemaster.topologies.contracts.driver import Driver, NodePlan
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Host, Layout
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.databases.mysql.server import SqlServer
from onemaster.topologies.runtimes.common.arrangement import Arrangement
from onemaster.topologies.runtimes.common.database import StoreLink
from onemaster.topologies.runtimes.docker.cluster.host import ContainerHost
from onemaster.topologies.runtimes.docker.network.link import PacketLink
from onemaster.topologies.runtimes.docker.network.testbed import Testbed


class ContainerDeployment(Arrangement):
    def __init__(
        self, topology: Topology, driver: Driver, layout: Layout, logs: Path, testbed: Testbed
    ) -> None:
        super().__init__(topology, driver, layout, logs)
        self._testbed = testbed

    def _new_address(self, node: str) -> Address:
        return Address(self._testbed.seat(node).address, self._testbed.new_port())

    def _new_link(self, name: str, upstream: Address) -> StoreLink:
        return PacketLink(self._testbed, name, upstream)

    def _new_host(self, plan: NodePlan, store_link: StoreLink | None) -> Host:
        log = self._logs / f"{plan.name}.log"
        host = ContainerHost(
            self._testbed,
            replace(plan, in_container=True),
            self._driver,
            log,
            store_link,
            self._store_starved_seconds,
        )
        self._cleanup.callback(host.close)
        return host

    def _standing_server(self) -> SqlServer:
        return self._testbed.standing_server()

    def _new_server(self, password: str | None, server_id: int) -> SqlServer:
        return self._testbed.new_server(f"database-{server_id}", password, server_id)
