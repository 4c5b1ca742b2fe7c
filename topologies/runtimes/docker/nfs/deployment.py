"""Lays out one scenario's NFS server and machines on a network of their own, and takes them down again."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Interface, IPv4Network
from pathlib import Path

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.contracts.plan import STORE, NodePlan, node_names
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Host
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.runtimes.docker.engine.container import ContainerSpec
from onemaster.topologies.runtimes.docker.engine.network import Network
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.nfs.agent import Agent, program
from onemaster.topologies.runtimes.docker.nfs.host import NfsHost
from onemaster.topologies.runtimes.docker.nfs.inside.places import EXPORT
from onemaster.topologies.runtimes.docker.nfs.machine import Machine, NfsPlan
from onemaster.topologies.runtimes.docker.nfs.mount_options import version_of
from onemaster.topologies.runtimes.docker.nfs.needs import nfs_recipe
from onemaster.topologies.runtimes.docker.nfs.volume import ExportedVolume
from onemaster.topologies.system.processes import scratch_folder

_CLIENT_PORT, _STATUS_PORT = 61613, 61614
# nfs-ganesha opens files by their handles, which Docker allows only with the first two.
_SERVER_CAPABILITIES = ["DAC_READ_SEARCH", "SYS_ADMIN", "NET_ADMIN"]


class NfsDeployment:
    database = None

    def __init__(self, topology: Topology, driver: Driver, layout: Layout, logs: Path) -> None:
        """Returns with every host booted and mounted, or with nothing left."""
        self._topology = topology
        self._driver = driver
        self._hosts: dict[str, NfsHost] = {}
        with ExitStack() as self._cleanup:
            scratch = scratch_folder("cluster")
            self._cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
            network = Network()
            self._cleanup.callback(network.close)
            image = ensure_image(nfs_recipe(driver.software()))
            server = _launch_server(image, network, layout, scratch)
            self._cleanup.callback(server.close, logs / "nfs-server.log")
            nfs_plan = NfsPlan(
                image, network, server.container.address, driver.software(), layout, scratch, logs
            )
            self._lock = driver.lock_file(nfs_plan.mount_point)
            self._add_hosts(nfs_plan, server)
            self._cleanup = self._cleanup.pop_all()
        self.hosts: list[Host] = list(self._hosts.values())
        self.links = {(name, STORE): host.store_link for name, host in self._hosts.items()}
        self.disk = ExportedVolume(server, self._hosts)

    def delete_lock_file(self, *, replace: bool) -> None:
        """From a slave's host, if there is one: the master's would see it at once, in its own cache."""
        powered = [host for host in self._hosts.values() if host.machine.powered]
        if not powered:
            raise HarnessError("the lock file could not be removed: every host is down")
        bystander = min(powered, key=lambda host: (role := host.role()) is not None and not role.slave)
        bystander.machine.order("remove", path=str(self._lock), replace=replace)

    def delete_index(self) -> None:
        raise HarnessError("an index can be removed on shared-file, and not on shared-nfs")

    def overwrite_in_store(self, old: bytes, new: bytes) -> bool:
        raise HarnessError("a store can be damaged on shared-file, and not on shared-nfs")

    def copy_store(self, source: Host, target: Host) -> None:
        raise HarnessError("the nodes of shared-nfs have one store, so there is none to copy")

    @contextmanager
    def hold_store_files(self) -> Iterator[Callable[[], bool]]:
        hosts = [host for host in self._hosts.values() if host.running]
        with ExitStack() as held:
            for host in hosts:
                held.callback(_release_store_files, host)
                host.machine.order("hold", spare=str(self._lock))
            yield lambda: any(host.machine.order("is_awaited") for host in hosts)

    def close(self) -> None:
        self._cleanup.close()

    def _add_hosts(self, nfs_plan: NfsPlan, server: Agent) -> None:
        nfs_plan.mount_point.mkdir()
        subnet, machines = IPv4Network(nfs_plan.network.subnet), []
        for number, name in enumerate(node_names(self._topology, nfs_plan.layout), 1):
            # Docker gives out addresses from the other end.
            interface = IPv4Interface((subnet[-1 - number], subnet.prefixlen))
            machines.append(Machine(name, interface, nfs_plan))
            self._cleanup.callback(machines[-1].close)
        server.await_ready(nfs_plan.server)
        server.order("start")
        for machine in machines:
            peers = [each for each in machines if each is not machine and nfs_plan.layout.network_connectors]
            host = NfsHost(_plan(self._topology, machine, peers, nfs_plan), self._driver, machine, server)
            self._cleanup.callback(host.client_link.close)
            self._hosts[host.name] = host
        for machine in machines:
            machine.finish_booting()


def _launch_server(image: str, network: Network, layout: Layout, scratch: Path) -> Agent:
    # In memory, so that a busy disk cannot pass for a slow broker. No fault takes the server's power.
    options = {"cap_add": _SERVER_CAPABILITIES, "tmpfs": {EXPORT: "mode=1777"}}
    spec = ContainerSpec("nfs-server", image, program("server"), network, options=options)
    return Agent(spec, {"version": int(version_of(layout.nfs)[0]), "lease": layout.nfs.lease}, scratch)


def _plan(topology: Topology, machine: Machine, peers: list[Machine], nfs_plan: NfsPlan) -> NodePlan:
    return NodePlan(
        machine.name,
        topology,
        client=Address(machine.address, _CLIENT_PORT),
        status=Address(machine.address, _STATUS_PORT),
        private_folder=machine.folder,
        data_folder=nfs_plan.mount_point,
        scheduler_folder=machine.folder / "scheduler" if nfs_plan.layout.private_scheduler else None,
        peers=tuple(Address(each.address, _CLIENT_PORT) for each in peers),
        in_container=True,
        protocols=nfs_plan.layout.protocols,
    )


def _release_store_files(host: NfsHost) -> None:
    """A node that still waits would go on to read the file's cover, and be blamed for what it found."""
    doomed = host.running and host.machine.order("is_awaited")
    if doomed:
        host.kill()
    host.machine.order("release")
    if doomed:
        raise HarnessError(f"{host.name} was still waiting for a file of the store, and had to be killed")
