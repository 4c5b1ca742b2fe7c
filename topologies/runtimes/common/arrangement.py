"""What goes where in one scenario's cluster. A runtime supplies the addresses, links, hosts and servers."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Self

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.driver import Driver, NodePlan
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Host, Layout, Volume
from onemaster.topologies.contracts.topology import Store, Topology
from onemaster.topologies.databases.mysql.server import SqlServer
from onemaster.topologies.runtimes.common.database import ScenarioDatabase, StoreLink, replicate
from onemaster.topologies.system.disk.faulty_disk import FaultyDisk
from onemaster.topologies.system.file_leases import opening_blocked
from onemaster.topologies.system.processes import scratch_folder


class Arrangement(ABC):
    def __init__(self, topology: Topology, driver: Driver, layout: Layout, logs: Path) -> None:
        self.hosts: list[Host] = []
        self.database: ScenarioDatabase | None = None
        self.disk: FaultyDisk | None = None
        self._topology = topology
        self._driver = driver
        self._layout = layout
        self._logs = logs
        self._plans: dict[str, NodePlan] = {}
        self._own_stores: dict[str, Path] = {}
        """Of a pure pair. Past any breakable disk, so that no power loss undoes a copy."""
        self._mounts: list[FaultyDisk] = []
        self._scratch = scratch_folder("cluster")
        self._shared = self._scratch / "shared"
        self._cleanup = ExitStack()
        self._cleanup.callback(shutil.rmtree, self._scratch, ignore_errors=True)

    def laid_out(self) -> Self:
        try:
            self._lay_out()
        except BaseException:
            self.close()
            raise
        return self

    def delete_lock_file(self, *, replace: bool) -> None:
        lock = self._driver.lock_file(self._shared)
        try:
            if replace:
                substitute = shutil.copy(lock, self._scratch / "substitute-lock")
                Path(substitute).replace(lock)
            else:
                lock.unlink()
        except OSError as error:
            raise HarnessError(f"the lock file could not be removed: {error}") from error

    def copy_store(self, source: Host, target: Host) -> None:
        origin, destination = (self._own_stores.get(host.name) for host in (source, target))
        if origin is None or destination is None or source.running or target.running:
            raise HarnessError("a store can be copied only between stopped nodes with a folder each")
        shutil.rmtree(destination)
        shutil.copytree(origin, destination)

    def hold_store_files(self) -> AbstractContextManager[Callable[[], bool]]:
        lock = self._driver.lock_file(self._shared)
        return opening_blocked(file for file in self._shared.rglob("*") if file.is_file() and file != lock)

    def close(self) -> None:
        self._cleanup.close()

    @abstractmethod
    def _new_address(self, node: str) -> Address:
        """A port of that node's, on which nothing else will listen."""

    @abstractmethod
    def _new_link(self, name: str, upstream: Address) -> StoreLink: ...

    @abstractmethod
    def _new_host(self, plan: NodePlan, store_link: StoreLink | None) -> Host:
        """It sees to the host's own clean-up."""

    @abstractmethod
    def _standing_server(self) -> SqlServer:
        """Running. One scenario at a time uses it, each with a new schema, so each is free to break it."""

    @abstractmethod
    def _new_server(self, password: str | None, server_id: int) -> SqlServer: ...

    def _store_starved_seconds(self) -> float:
        return sum(each.starved_seconds() for each in (self.database, *self._mounts) if each)

    def _lay_out(self) -> None:
        if self._topology.store is Store.DATABASE:
            self.database = self._open_database()
            self._cleanup.callback(self.database.save_logs, self._logs)
        else:
            self._shared.mkdir()
            if self._layout.volume is Volume.BREAKABLE:
                self.disk = self._mount()
        clients = {name: self._new_address(name) for name in node_names(self._layout)}
        for name, client in clients.items():
            peers = [each for each in clients.values() if each != client and self._layout.network_connectors]
            self._add_host(name, client, tuple(peers))

    def _open_database(self) -> ScenarioDatabase:
        if not self._layout.database_replica:
            return ScenarioDatabase(self._new_link, self._standing_server())
        primary = self._new_server(None, 1)
        self._cleanup.callback(primary.close)
        replica = self._new_server(primary.password, 2)
        self._cleanup.callback(replica.close)
        replicate(primary, replica)
        return ScenarioDatabase(self._new_link, primary, replica)

    def _add_host(self, name: str, client: Address, peers: tuple[Address, ...]) -> None:
        private = self._scratch / name
        private.mkdir()
        plan = NodePlan(name, self._topology, client, self._new_address(name), private, peers=peers)
        plan, link = self._attach_store(plan)
        if link:
            self._cleanup.callback(link.close)
        self._plans[name] = plan
        self.hosts.append(self._new_host(plan, link))

    def _attach_store(self, plan: NodePlan) -> tuple[NodePlan, StoreLink | None]:
        if self.database:
            link, login = self.database.link_for(plan.name)
            self._shared.mkdir(exist_ok=True)
            return replace(plan, database=login, side_folder=self._shared), link
        if self._topology.store is Store.SHARED_FOLDER:
            disk = self._mount() if self._layout.volume is Volume.LOCAL_LOCKS else self.disk
            scheduler = plan.private_folder / "scheduler" if self._layout.private_scheduler else None
            folder = disk.mount_point if disk else self._shared
            return replace(plan, data_folder=folder, scheduler_folder=scheduler), None
        own = self._shared / plan.name if self.disk else plan.private_folder / "data"
        own.mkdir()
        self._own_stores[plan.name] = own
        if self.disk:
            own = self.disk.mount_point / plan.name
        master = next((each.replication for each in self._plans.values() if each.replication), None)
        if master is None:
            return replace(plan, data_folder=own, replication=self._new_address(plan.name)), None
        link = self._new_link(f"{plan.name}'s replication link", master)
        return replace(plan, data_folder=own, master=link.address), link

    def _mount(self) -> FaultyDisk:
        disk = FaultyDisk(self._shared, self._logs / "disk.log")
        self._cleanup.callback(disk.close)
        self._mounts.append(disk)
        return disk


def node_names(layout: Layout) -> list[str]:
    return [f"broker-{number}" for number in range(1, layout.nodes + 1)]
