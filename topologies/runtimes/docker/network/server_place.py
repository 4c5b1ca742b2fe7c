"""A database server's container. Its data is inside, and lasts over its restarts."""

import shutil
from collections.abc import Sequence
from dataclasses import replace

from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec
from onemaster.topologies.system.processes import scratch_folder


class ContainerPlace:
    in_container = True

    def __init__(self, name: str, image: str, seat: Container, port: int) -> None:
        self.address = Address(seat.address, port)
        self.folder = scratch_folder(name)
        self._spec = ContainerSpec(name, image, (), seat, read_only=[self.folder])
        self._container: Container | None = None

    def launch(self, command: Sequence[str]) -> Container:
        """Later starts keep the command of the first."""
        if self._container:
            self._container.restart()
        else:
            self._container = Container(replace(self._spec, command=command))
        return self._container

    def output(self) -> str:
        return self._container.output() if self._container else ""

    def close(self) -> None:
        if self._container:
            self._container.remove()
        shutil.rmtree(self.folder, ignore_errors=True)
