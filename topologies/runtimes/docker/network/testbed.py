"""What one process's scenarios take turns on: a network, its switchboard, addresses and a database."""

import itertools
import os
from collections.abc import Collection
from contextlib import ExitStack

from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.databases.mysql.server import SqlServer
from onemaster.topologies.runtimes.docker.cluster.server import MariaDbContainer
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec
from onemaster.topologies.runtimes.docker.engine.network import Network
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.images.recipes import SWITCHBOARD
from onemaster.topologies.runtimes.docker.network.sockets import Connection, connections
from onemaster.topologies.runtimes.docker.network.switchboard import Switchboard

_PORTS = range(20000, 30000)  # below those that the kernel gives to outgoing connections


class Testbed:
    def __init__(self) -> None:
        self._seats: dict[str, Container] = {}
        self._ports = itertools.cycle(_PORTS)
        self._server: SqlServer | None = None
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

    def new_server(self, name: str, password: str | None = None, server_id: int | None = None) -> SqlServer:
        seat = self.seat(name)
        return MariaDbContainer(name, seat, Address(seat.address, self.new_port()), password, server_id)

    def standing_server(self) -> SqlServer:
        if self._server is None:
            self._server = self.new_server("database")
            self._cleanup.callback(self._server.close)
        self._server.start()
        return self._server

    def connections(self, hosts: Collection[str]) -> list[Connection]:
        """Those of the hosts with these addresses. Each listing walks a large table of the kernel's."""
        pids = {each.address: each.pid for each in (self.switchboard.container, *self._seats.values())}
        pids[self.gateway] = os.getpid()
        return [connection for host in hosts for connection in connections(pids[host])]

    def close(self) -> None:
        self._cleanup.close()
