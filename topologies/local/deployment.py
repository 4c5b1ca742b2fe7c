"""Lays one scenario's cluster out on loopback, and takes it down again."""

import shutil
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import replace
from pathlib import Path

from onemaster.topologies.catalog import Store, Topology
from onemaster.topologies.drivers.driver import Driver, NodePlan
from onemaster.topologies.errors import HarnessError
from onemaster.topologies.local.database import LocalDatabase, replicated_pair
from onemaster.topologies.local.faulty_disk import FaultyDisk
from onemaster.topologies.local.file_leases import opening_blocked
from onemaster.topologies.local.host import LocalHost
from onemaster.topologies.local.mysql_install import ensure_mysql
from onemaster.topologies.local.mysql_server import MySqlServer
from onemaster.topologies.local.relay import Relay
from onemaster.topologies.ports import Address, ReservedPort
from onemaster.topologies.processes import scratch_folder
from onemaster.topologies.runtime import Host, Layout, Volume


class LocalDeployment:
    def __init__(self, topology: Topology, driver: Driver, layout: Layout, logs: Path) -> None:
        self.hosts: list[Host] = []
        self.database: LocalDatabase | None = None
        self.disk: FaultyDisk | None = None
        self._topology = topology
        self._driver = driver
        self._layout = layout
        self._logs = logs
        self._plans: dict[str, NodePlan] = {}
        self._scratch = scratch_folder("cluster")
        self._shared = self._scratch / "shared"
        self._cleanup = ExitStack()
        self._cleanup.callback(shutil.rmtree, self._scratch, ignore_errors=True)

    def lay_out(self, standing_server: Callable[[], MySqlServer]) -> None:
        if self._topology.store is Store.DATABASE:
            self.database = self._open_database(standing_server)
            self._cleanup.callback(self.database.save_logs, self._logs)
        elif self._topology.store is Store.SHARED_FOLDER:
            self._shared.mkdir()
            if self._layout.volume is Volume.BREAKABLE:
                self.disk = self._mount()
        for number in range(1, self._layout.nodes + 1):
            self._add_host(f"broker-{number}")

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
        origin, destination = (self._plans[host.name].data_folder for host in (source, target))
        if origin is None or destination is None or source.running or target.running:
            raise HarnessError("a store can be copied only between stopped nodes with a folder each")
        shutil.rmtree(destination)
        shutil.copytree(origin, destination)

    def hold_store_files(self) -> AbstractContextManager[Callable[[], bool]]:
        lock = self._driver.lock_file(self._shared)
        return opening_blocked(file for file in self._shared.rglob("*") if file.is_file() and file != lock)

    def close(self) -> None:
        self._cleanup.close()

    def _open_database(self, standing_server: Callable[[], MySqlServer]) -> LocalDatabase:
        if not self._layout.database_replica:
            return LocalDatabase(standing_server())
        pair = replicated_pair(ensure_mysql())
        for server in pair:
            self._cleanup.callback(server.close)
        return LocalDatabase(*pair)

    def _add_host(self, name: str) -> None:
        private = self._scratch / name
        private.mkdir()
        plan = NodePlan(name, self._topology, self._reserve(), self._reserve(), private)
        plan, link = self._attach_store(plan)
        if link:
            self._cleanup.callback(link.close)
        host = LocalHost(plan, self._driver, self._logs / f"{name}.log", link)
        self._cleanup.callback(host.close)
        self._plans[name] = plan
        self.hosts.append(host)

    def _attach_store(self, plan: NodePlan) -> tuple[NodePlan, Relay | None]:
        if self.database:
            link, login = self.database.link_for(plan.name)
            self._shared.mkdir(exist_ok=True)
            return replace(plan, database=login, side_folder=self._shared), link
        if self._topology.store is Store.SHARED_FOLDER:
            disk = self._mount() if self._layout.volume is Volume.LOCAL_LOCKS else self.disk
            scheduler = plan.private_folder / "scheduler" if self._layout.private_scheduler else None
            folder = disk.mount_point if disk else self._shared
            return replace(plan, data_folder=folder, scheduler_folder=scheduler), None
        (own := plan.private_folder / "data").mkdir()
        master = next((each.replication for each in self._plans.values() if each.replication), None)
        if master is None:
            return replace(plan, data_folder=own, replication=self._reserve()), None
        link = Relay(f"{plan.name}'s replication link", master)
        return replace(plan, data_folder=own, master=link.address), link

    def _mount(self) -> FaultyDisk:
        disk = FaultyDisk(self._shared, self._logs / "disk.log")
        self._cleanup.callback(disk.close)
        return disk

    def _reserve(self) -> Address:
        port = ReservedPort()
        self._cleanup.callback(port.close)
        return port.address
