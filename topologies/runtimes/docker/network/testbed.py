"""What one process's scenarios take turns on: a network, its switchboard, addresses and a database."""

import itertools
import os
from collections.abc import Collection
from contextlib import ExitStack

from onemaster.topologies.contracts.database import Database
from onemaster.topologies.runtimes.common.database import StandingServers
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec
from onemaster.topologies.runtimes.docker.engine.network import Network
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.images.recipes import SWITCHBOARD, database_recipe
from onemaster.topologies.runtimes.docker.network.server_place import ContainerPlace
from onemaster.topologies.runtimes.docker.network.sockets import Connection, connections
from onemaster.topologies.runtimes.docker.network.switchboard import Switchboard

_PORTS = range(20000, 30000)  # below those that the kernel gives to outgoing connections


class Testbed:
    def __init__(self) -> None:
        self._seats: dict[str, Container] = {}
        self._ports = itertools.cycle(_PORTS)
        self.servers = StandingServers(self._new_place)
        with ExitStack() as cleanup:
            self._network = Network()
            cleanup.callback(self._network.close)
            self.switchboard = Switchboard(self._network)
            cleanup.callback(self.switchboard.close)
            self._cleanup = cleanup.pop_all()
        self.gateway = self._network.gateway

    @property
    def intact(self) -> bool:
        return all(each.running for each in (self.switchboard.container, *self._seats.values()))

    def seat(self, name: str) -> Container:
        """An idle container that holds an address for the others that come and go under that name.

        So a dead node refuses connections, as a host does whose broker has died, and returns where it was.
        """
        if name not in self._seats:
            spec = ContainerSpec(
                f"{name}-seat",
                ensure_image(SWITCHBOARD),
                ["sleep", "infinity"],
                self._network,
                options={"hostname": name},
            )
            self._seats[name] = Container(spec)
            self._cleanup.callback(self._seats[name].remove)
        return self._seats[name]

    def new_port(self) -> int:
        """Not a recent one, so that no packet of an earlier scenario can reach a later one."""
        return next(self._ports)

    def _new_place(self, name: str, kind: type[Database]) -> ContainerPlace:
        return ContainerPlace(name, ensure_image(database_recipe(kind)), self.seat(name), self.new_port())

    def connections(self, hosts: Collection[str]) -> list[Connection]:
        """Those of the hosts with these addresses. Each listing walks a large table of the kernel's."""
        pids = {each.address: each.pid for each in (self.switchboard.container, *self._seats.values())}
        pids[self.gateway] = os.getpid()
        return [connection for host in hosts for connection in connections(pids[host])]

    def close(self) -> None:
        self._cleanup.callback(self.servers.close)  # before their seats
        self._cleanup.close()
