"""What the Docker runtime needs, and what its scenarios take turns on."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from onemaster.core.errors import HarnessError, SetupError
from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.layout import Layout, Volume
from onemaster.topologies.contracts.runtime import Deployment
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.databases import DATABASES
from onemaster.topologies.runtimes.docker.cluster.deployment import ContainerDeployment, ContainerMesh
from onemaster.topologies.runtimes.docker.engine.connection import why_no_engine
from onemaster.topologies.runtimes.docker.engine.network import Network
from onemaster.topologies.runtimes.docker.engine.ownership import is_gone, remove_owned
from onemaster.topologies.runtimes.docker.images.building import ensure_image, ensure_pulled
from onemaster.topologies.runtimes.docker.needs import recipes_for
from onemaster.topologies.runtimes.docker.network.testbed import Testbed
from onemaster.topologies.runtimes.docker.nfs.deployment import NfsDeployment
from onemaster.topologies.runtimes.docker.nfs.needs import why_no_nfs
from onemaster.topologies.system.disk.faulty_disk import why_no_fuse


class DockerRuntime:
    name = "docker"

    def __init__(self) -> None:
        self._testbed: Testbed | None = None

    def missing(self, topology: Topology, layout: Layout) -> str | None:
        if no_engine := why_no_engine():
            return no_engine
        if topology.has(Trait.NFS):
            return why_no_nfs(layout)
        database = DATABASES[layout.database]
        if topology.has(Trait.DATABASE) and not (database.packages or database.image_steps):
            return f"has no container for {database.title}: give --runtime=local"
        if layout.volume is Volume.PLAIN:
            return None
        if os.geteuid():
            return "needs FUSE, and the engine may not enter a user's mount: run as root, or --runtime=local"
        return why_no_fuse()

    def prepare(self, topology: Topology, driver: Driver, layout: Layout, say: Callable[[str], None]) -> None:
        software = driver.software()
        try:
            remove_owned(is_gone)
            Network().close()  # only a network shows whether the engine's containers can be reached
        except HarnessError as error:
            raise SetupError(str(error)) from error
        if software.image:
            ensure_pulled(software.image, say)
        for recipe in recipes_for(topology, software, layout.database):
            ensure_image(recipe, say)

    def deploy(self, topology: Topology, driver: Driver, layout: Layout, folder: Path) -> Deployment:
        if topology.has(Trait.NFS):
            return NfsDeployment(topology, driver, layout, folder)
        kind = ContainerMesh if topology.has(Trait.MESH) else ContainerDeployment
        return kind(topology, driver, layout, folder, self._standing_testbed()).laid_out()

    def close(self) -> None:
        testbed, self._testbed = self._testbed, None
        if testbed:
            with suppress(HarnessError):  # the janitor removes what is left, and the verdicts stand
                testbed.close()

    def _standing_testbed(self) -> Testbed:
        if self._testbed and not self._testbed.intact:
            self.close()
        if self._testbed is None:
            self._testbed = Testbed()
        return self._testbed
