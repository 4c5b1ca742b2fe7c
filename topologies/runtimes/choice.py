"""Gives each topology to the runtime that the user chose, or to the one that it needs."""

from collections.abc import Callable, Sequence
from pathlib import Path

from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.runtime import Deployment, Layout, Runtime
from onemaster.topologies.contracts.topology import SHARED_NFS, Topology
from onemaster.topologies.runtimes.docker.runtime import DockerRuntime
from onemaster.topologies.runtimes.local.runtime import LocalRuntime


class Runtimes:
    def __init__(self, chosen: str | None, topologies: Sequence[Topology] = ()) -> None:
        """It is named for the runtimes of those `topologies` that can run here."""
        self._chosen = chosen
        self._local = LocalRuntime()
        self._docker = DockerRuntime()
        used = {self._for(each).name for each in topologies if not self.missing(each, Layout())}
        self.name = "+".join(sorted(used, reverse=True)) or chosen or self._local.name

    def missing(self, topology: Topology, layout: Layout) -> str | None:
        return self._for(topology).missing(topology, layout)

    def prepare(self, topology: Topology, driver: Driver, say: Callable[[str], None]) -> None:
        self._for(topology).prepare(topology, driver, say)

    def deploy(self, topology: Topology, driver: Driver, layout: Layout, folder: Path) -> Deployment:
        return self._for(topology).deploy(topology, driver, layout, folder)

    def close(self) -> None:
        try:
            self._docker.close()
        finally:
            self._local.close()

    def _for(self, topology: Topology) -> Runtime:
        implied = self._chosen is None and topology is SHARED_NFS
        return self._docker if implied or self._chosen == self._docker.name else self._local
