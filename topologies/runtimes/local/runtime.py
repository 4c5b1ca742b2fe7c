"""What the local runtime needs, and the database server that its scenarios take turns on."""

from collections.abc import Callable
from pathlib import Path

from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.runtime import Deployment, Layout, Volume
from onemaster.topologies.contracts.topology import SHARED_NFS, Store, Topology
from onemaster.topologies.databases.mysql import install as mysql_install
from onemaster.topologies.runtimes.local.deployment import LocalDeployment
from onemaster.topologies.runtimes.local.server import MySqlServer
from onemaster.topologies.system import faketime
from onemaster.topologies.system.disk.faulty_disk import why_no_fuse


class LocalRuntime:
    name = "local"

    def __init__(self) -> None:
        self._server: MySqlServer | None = None

    def missing(self, topology: Topology, layout: Layout) -> str | None:
        if topology is SHARED_NFS:
            return (
                "needs a host of its own for each NFS client: leave --runtime out, or give --runtime=docker"
            )
        return None if layout.volume is Volume.PLAIN else why_no_fuse()

    def prepare(self, topology: Topology, driver: Driver, say: Callable[[str], None]) -> None:
        driver.validate_locally(topology)
        if topology.store is Store.DATABASE:
            if not mysql_install.find_mysql():
                say("installing {} {} into the user's cache, once".format(*mysql_install.PACKAGE))
            mysql_install.ensure_mysql().template()
        if topology.leased and not faketime.find_faketime():
            say("installing {} {} into the user's cache, once".format(*faketime.PACKAGE))
            faketime.ensure_faketime()

    def deploy(self, topology: Topology, driver: Driver, layout: Layout, folder: Path) -> Deployment:
        return LocalDeployment(topology, driver, layout, folder, self._standing_server).laid_out()

    def close(self) -> None:
        if self._server:
            self._server.close()
            self._server = None

    def _standing_server(self) -> MySqlServer:
        if self._server is None:
            self._server = MySqlServer(mysql_install.ensure_mysql())
        self._server.start()
        return self._server
