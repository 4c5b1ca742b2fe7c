"""One scenario's cluster, as containers on a testbed."""

from collections.abc import Collection
from contextlib import closing
from functools import cached_property
from pathlib import Path

from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.contracts.plan import Ends, NodePlan
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.runtimes.common.arrangement import Arrangement
from onemaster.topologies.runtimes.common.database import StoreLink
from onemaster.topologies.runtimes.docker.cluster.host import ContainerHost
from onemaster.topologies.runtimes.docker.network.link import PacketLink
from onemaster.topologies.runtimes.docker.network.peer_filter import PeerFilter
from onemaster.topologies.runtimes.docker.network.testbed import Testbed


class ContainerDeployment(Arrangement):
    def __init__(
        self, topology: Topology, driver: Driver, layout: Layout, logs: Path, testbed: Testbed
    ) -> None:
        super().__init__(topology, driver, layout, logs, testbed.servers)
        self._testbed = testbed

    def new_address(self, node: str) -> Address:
        return Address(self._testbed.seat(node).address, self._testbed.new_port())

    def _new_link(self, name: str, upstream: Address) -> StoreLink:
        return PacketLink(self._testbed, name, upstream)

    def _new_host(self, plan: NodePlan, log: Path) -> ContainerHost:
        return ContainerHost(self._testbed, plan, self._driver, log, self._store_starved_seconds)


class ContainerMesh(ContainerDeployment):
    def mesh_address(self, node: str) -> Address:
        return self.new_address(node)

    def cut(self, pairs: Collection[Ends]) -> None:
        self._filter.cut(pairs)

    @cached_property
    def _filter(self) -> PeerFilter:
        seats = {host.name: self._testbed.seat(host.name) for host in self.hosts}
        return self._cleanup.enter_context(closing(PeerFilter(seats)))
