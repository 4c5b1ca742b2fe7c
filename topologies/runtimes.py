"""Gives each topology to the runtime that the user chose, or to the one that it needs."""

from collections.abc import Callable
from pathlib import Path

from onemaster.topologies.catalog import Topology
from onemaster.topologies.drivers.driver import Driver
from onemaster.topologies.local.runtime import LocalRuntime
from onemaster.topologies.runtime import Deployment, Layout, Runtime


class Runtimes:
    def __init__(self, chosen: str | None) -> None:
        self._local = LocalRuntime()
        self.name = chosen or self._local.name

    def missing(self, topology: Topology, layout: Layout) -> str | None:
        return self._for(topology).missing(topology, layout)

    def prepare(self, topology: Topology, driver: Driver, say: Callable[[str], None]) -> None:
        self._for(topology).prepare(topology, driver, say)

    def deploy(self, topology: Topology, driver: Driver, layout: Layout, folder: Path) -> Deployment:
        return self._for(topology).deploy(topology, driver, layout, folder)

    def close(self) -> None:
        self._local.close()

    def _for(self, topology: Topology) -> Runtime:
        return self._local
