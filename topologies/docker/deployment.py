"""One scenario's cluster, as containers on a site."""

from dataclasses import replace
from pathlib import Path

from onemaster.topologies.arrangement import Arrangement
from onemaster.topologies.catalog import Topology
from onemaster.topologies.database import StoreLink
from onemaster.topologies.docker.host import ContainerHost
from onemaster.topologies.docker.link import PacketLink
from onemaster.topologies.docker.site import Site
from onemaster.topologies.drivers.driver import Driver, NodePlan
from onemaster.topologies.ports import Address
from onemaster.topologies.runtime import Host, Layout
from onemaster.topologies.sql_server import SqlServer


class ContainerDeployment(Arrangement):
    def __init__(self, topology: Topology, driver: Driver, layout: Layout, logs: Path, site: Site) -> None:
        super().__init__(topology, driver, layout, logs)
        self._site = site

    def _new_address(self, node: str) -> Address:
        return Address(self._site.seat(node).address, self._site.new_port())

    def _new_link(self, name: str, upstream: Address) -> StoreLink:
        return PacketLink(self._site, name, upstream)

    def _new_host(self, plan: NodePlan, store_link: StoreLink | None) -> Host:
        log = self._logs / f"{plan.name}.log"
        host = ContainerHost(
            self._site,
            replace(plan, in_container=True),
            self._driver,
            log,
            store_link,
            self._store_starved_seconds,
        )
        self._cleanup.callback(host.close)
        return host

    def _standing_server(self) -> SqlServer:
        return self._site.standing_server()

    def _new_server(self, password: str | None, server_id: int) -> SqlServer:
        return self._site.new_server(f"database-{server_id}", password, server_id)
