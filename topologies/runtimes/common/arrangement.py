"""The site of one scenario's cluster. A runtime supplies the addresses, links, hosts and servers."""

import os
import re
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.database import DatabaseLogin
from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.layout import Layout, Volume
from onemaster.topologies.contracts.plan import STORE, Ends, NodePlan, plans_on
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Host
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.databases import DATABASES
from onemaster.topologies.runtimes.common.database import (
    ScenarioDatabase,
    StandingServers,
    StoreLink,
)
from onemaster.topologies.runtimes.common.host import ProcessHost
from onemaster.topologies.system.disk.faulty_disk import FaultyDisk
from onemaster.topologies.system.file_leases import opening_blocked
from onemaster.topologies.system.processes import scratch_folder


class Arrangement(ABC):
    def __init__(
        self, topology: Topology, driver: Driver, layout: Layout, logs: Path, servers: StandingServers
    ) -> None:
        self.hosts: list[Host] = []
        self.database: ScenarioDatabase | None = None
        self.disk: FaultyDisk | None = None
        self._topology = topology
        self._driver = driver
        self.layout = layout
        self._servers = servers
        self._logs = logs
        self.links: dict[Ends, StoreLink] = {}
        self._own_stores: dict[str, Path] = {}
        """Past any breakable disk, so that no power loss undoes a copy."""
        self._mounts: list[FaultyDisk] = []
        self._scratch = scratch_folder("cluster")
        self._shared = self._scratch / "shared"
        self._cleanup = ExitStack()
        self._cleanup.callback(shutil.rmtree, self._scratch, ignore_errors=True)

    def laid_out(self) -> Self:
        try:
            self._shared.mkdir()
            if self.layout.volume is Volume.BREAKABLE:
                self.disk = self._mount()
            for plan in plans_on(self, self._topology, self._scratch):
                plan.private_folder.mkdir(exist_ok=True)
                self.hosts.append(host := self._new_host(plan, self._logs / f"{plan.name}.log"))
                self._cleanup.callback(host.close)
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

    def delete_index(self) -> None:
        try:
            for name in self._driver.index_files:
                (self._shared / name).unlink()
        except OSError as error:
            raise HarnessError(f"the index could not be removed: {error}") from error

    def overwrite_in_store(self, old: bytes, new: bytes) -> bool:
        found = False
        for file in filter(Path.is_file, self._shared.rglob("*")):
            with suppress(FileNotFoundError), file.open("r+b") as stream:  # a running broker may clean up
                for place in re.finditer(re.escape(old), stream.read()):
                    os.pwrite(stream.fileno(), new, place.start())
                    found = True
        return found

    def copy_store(self, source: Host, target: Host) -> None:
        if source.name not in self._own_stores or source.running:
            raise HarnessError("a store can be copied only between stopped nodes with a folder each")
        self.replace_store(target, self._own_stores[source.name])

    def snapshot_store(self, host: Host) -> Path:
        snapshot = Path(tempfile.mkdtemp(prefix="snapshot-", dir=self._scratch))
        return shutil.copytree(self._own_stores[host.name], snapshot, dirs_exist_ok=True)

    def replace_store(self, host: Host, snapshot: Path | None) -> None:
        if (store := self._own_stores.get(host.name)) is None or host.running:
            raise HarnessError("only a stopped node with a folder of its own can be given another store")
        shutil.rmtree(store)
        store.mkdir()
        if snapshot:
            shutil.copytree(snapshot, store, dirs_exist_ok=True)

    def hold_store_files(self) -> AbstractContextManager[Callable[[], bool]]:
        lock = self._driver.lock_file(self._shared)
        return opening_blocked(file for file in self._shared.rglob("*") if file.is_file() and file != lock)

    def close(self) -> None:
        self._cleanup.close()

    @abstractmethod
    def new_address(self, node: str) -> Address: ...

    def link(self, ends: Ends, upstream: Address) -> Address:
        link = self.links[ends] = self._new_link("the link from {} to {}".format(*ends), upstream)
        self._cleanup.callback(link.close)
        return link.address

    def mesh_address(self, node: str) -> Address:
        raise HarnessError("this runtime has no network between the nodes")

    def database_login(self, node: str) -> DatabaseLogin:
        if self.database is None:
            self.database = self._open_database()
            self._cleanup.callback(self.database.save_logs, self._logs)
        address = self.link((node, STORE), self.database.login.address)
        self.database.links.append(self.links[node, STORE])
        return replace(self.database.login, address=address)

    def shared_folder(self) -> Path:
        disk = self._mount() if self.layout.volume is Volume.LOCAL_LOCKS else self.disk
        return disk.mount_point if disk else self._shared

    def own_folder(self, node: str) -> Path:
        own = self._own_stores[node] = self._shared / node if self.disk else self._scratch / node / "data"
        own.mkdir(parents=True)
        return self.disk.mount_point / node if self.disk else own

    @abstractmethod
    def _new_link(self, name: str, upstream: Address) -> StoreLink: ...

    @abstractmethod
    def _new_host(self, plan: NodePlan, log: Path) -> ProcessHost: ...

    def _store_starved_seconds(self) -> float:
        return sum(each.starved_seconds() for each in (self.database, *self._mounts) if each)

    def _open_database(self) -> ScenarioDatabase:
        kind = DATABASES[self.layout.database]
        if not self.layout.database_replica:
            return ScenarioDatabase(self._servers.running(kind))
        places = (self._servers.new_place(f"{kind.name}-{number}", kind) for number in (1, 2))
        first, second = (self._cleanup.enter_context(closing(place)) for place in places)
        primary = kind(first, None, 1)
        (replica := kind(second, primary.password, 2)).follow(primary)
        return ScenarioDatabase(primary, replica)

    def _mount(self) -> FaultyDisk:
        disk = FaultyDisk(self._shared, self._logs / "disk.log")
        self._cleanup.callback(disk.close)
        self._mounts.append(disk)
        return disk
