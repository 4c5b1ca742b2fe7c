"""A labelled network with no route out, whose containers this process can reach by their addresses."""

import socket

from onemaster.core.errors import SetupError
from onemaster.topologies.runtimes.docker.engine.connection import asking_engine, client
from onemaster.topologies.runtimes.docker.engine.janitor import labels


class Network:
    def __init__(self) -> None:
        from testcontainers.core.network import Network as TestNetwork

        with asking_engine("create a network"):
            self.handle = TestNetwork(docker_network_kw={"internal": True, "labels": labels()}).create()
            self.id = str(self.handle.id)
            addresses = client().api.inspect_network(self.id)["IPAM"]["Config"][0]
        self.subnet: str = addresses["Subnet"]
        self.gateway: str = addresses["Gateway"]
        """This process's own address on it."""
        # From another network namespace, traffic for a container would follow the default route.
        if f"br-{self.id[:12]}" not in {name for _, name in socket.if_nameindex()}:
            self.close()
            raise SetupError(
                "the Docker engine is in another network namespace, so its containers cannot be reached. "
                "Run on the engine's own host, or in a container with --network=host --pid=host."
            )

    def close(self) -> None:
        """After its containers, and after every client of theirs has stopped."""
        with asking_engine("remove a network"):
            self.handle.remove()
