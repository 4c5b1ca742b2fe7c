"""Gives each topology to the runtime that the user chose, or to the one that it needs."""

from collections.abc import Iterable
from contextlib import ExitStack

from onemaster.core.plugins import Registry
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.contracts.runtime import Runtime
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.runtimes.docker.runtime import DockerRuntime
from onemaster.topologies.runtimes.local.runtime import LocalRuntime

RUNTIMES = Registry[type[Runtime]]("runtimes", lambda: (LocalRuntime, DockerRuntime))


class Runtimes:
    def __init__(self, chosen: str | None) -> None:
        self._chosen = chosen and RUNTIMES.chosen("--runtime", chosen).name
        self._made = {name: kind() for name, kind in RUNTIMES.items()}

    def of(self, topology: Topology) -> Runtime:
        return self._made[self._chosen or topology.runtime]

    def missing(self, topology: Topology, layout: Layout | None = None) -> str | None:
        return self.of(topology).missing(topology, layout or Layout())

    def name_for(self, topologies: Iterable[Topology]) -> str:
        used = {self.of(each).name for each in topologies}
        return "+".join(name for name in self._made if name in used) or self._chosen or LocalRuntime.name

    def close(self) -> None:
        with ExitStack() as closing:
            for runtime in self._made.values():
                closing.callback(runtime.close)
