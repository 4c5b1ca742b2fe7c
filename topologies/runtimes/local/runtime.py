"""Every node and server as a process on loopback."""

import shutil
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import Self, cast

from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.layout import Layout, Volume
from onemaster.topologies.contracts.plan import Ends, NodePlan, usual_mesh_address
from onemaster.topologies.contracts.ports import Address, ReservedPort
from onemaster.topologies.contracts.runtime import Deployment
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.databases import DATABASES
from onemaster.topologies.runtimes.common.arrangement import Arrangement
from onemaster.topologies.runtimes.common.database import StandingServers
from onemaster.topologies.runtimes.local.host import LocalHost
from onemaster.topologies.system import faketime
from onemaster.topologies.system.disk.faulty_disk import why_no_fuse
from onemaster.topologies.system.network.private_network import PrivateNetwork, why_no_namespaces
from onemaster.topologies.system.processes import Process, scratch_folder
from onemaster.topologies.system.relay import Relay


class LocalRuntime:
    name = "local"

    def __init__(self) -> None:
        self._servers = StandingServers(lambda name, kind: LocalPlace(name))

    def missing(self, topology: Topology, layout: Layout) -> str | None:
        if topology.has(Trait.NFS):
            return (
                "needs a host of its own for each NFS client: leave --runtime out, or give --runtime=docker"
            )
        if topology.has(Trait.MESH) and (obstacle := why_no_namespaces()):
            return obstacle
        return None if layout.volume is Volume.PLAIN else why_no_fuse()

    def prepare(self, topology: Topology, driver: Driver, layout: Layout, say: Callable[[str], None]) -> None:
        driver.validate_locally(topology)
        if topology.has(Trait.DATABASE):
            DATABASES[layout.database].prepare(say)
        if topology.leased and not faketime.find_faketime():
            say("installing {} {} into the user's cache, once".format(*faketime.PACKAGE))
            faketime.ensure_faketime()

    def deploy(self, topology: Topology, driver: Driver, layout: Layout, folder: Path) -> Deployment:
        kind = MeshDeployment if topology.has(Trait.MESH) else LocalDeployment
        return kind(topology, driver, layout, folder, self._servers).laid_out()

    def close(self) -> None:
        self._servers.close()


class LocalDeployment(Arrangement):
    def new_address(self, node: str) -> Address:
        return self._cleanup.enter_context(closing(ReservedPort())).address

    def _new_link(self, name: str, upstream: Address) -> Relay:
        return Relay(name, upstream)

    def _new_host(self, plan: NodePlan, log: Path) -> LocalHost:
        return LocalHost(plan, self._driver, log, self._store_starved_seconds)


class MeshDeployment(LocalDeployment):
    """Each node is in a network namespace. Its client and status ports appear on our loopback too."""

    def mesh_address(self, node: str) -> Address:
        return usual_mesh_address(node)

    def cut(self, pairs: Collection[Ends]) -> None:
        self._network.cut(pairs)

    def laid_out(self) -> Self:
        super().laid_out()
        hosts = cast(list[LocalHost], self.hosts)
        ports = {host.name: [host.plan.client.port, host.plan.status.port] for host in hosts}
        try:
            self._network = PrivateNetwork(ports, self._logs / "network.log")
        except BaseException:
            self.close()
            raise
        self._cleanup.callback(self._network.close)
        for host in hosts:
            host.entering = self._network.entering(host.name)
        return self

    def _store_starved_seconds(self) -> float:
        return super()._store_starved_seconds() + self._network.starved_seconds()


class LocalPlace:
    in_container = False

    def __init__(self, name: str) -> None:
        self._port = ReservedPort()
        self.address = self._port.address
        self.folder = scratch_folder(name)
        self._log = self.folder / "server.log"
        self._log.touch()
        self._process: Process | None = None

    def launch(self, command: Sequence[str]) -> Process:
        self._process = Process(command, self._log)
        return self._process

    def output(self) -> str:
        return self._log.read_text(errors="replace")

    def close(self) -> None:
        if self._process:
            self._process.kill()
        self._port.close()
        shutil.rmtree(self.folder, ignore_errors=True)
