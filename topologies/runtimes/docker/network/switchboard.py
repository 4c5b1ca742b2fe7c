"""The container that every link passes through, with Toxiproxy and nftables."""

from collections.abc import Collection

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import poll, wait_for
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.runtimes.docker.engine.console import Console
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec
from onemaster.topologies.runtimes.docker.engine.network import Network
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.images.recipes import SWITCHBOARD
from onemaster.topologies.runtimes.docker.network.sockets import connections
from onemaster.topologies.runtimes.docker.network.toxiproxy_api import Toxiproxy

_API_PORT = 8474
_PATIENCE_SECONDS = 60
_RESET_SECONDS = 5


class Switchboard:
    def __init__(self, network: Network) -> None:
        self.container = Container(
            ContainerSpec(
                "switchboard",
                ensure_image(SWITCHBOARD),
                ["toxiproxy-server", "-host=0.0.0.0", f"-port={_API_PORT}"],
                network,
                {"LOG_LEVEL": "fatal"},  # it would log every knock on a slave's closed port
                options={"cap_add": ["NET_ADMIN"]},
            )
        )
        try:
            self.toxiproxy = Toxiproxy(Address(self.container.address, _API_PORT))
            what = "Toxiproxy to answer (a firewall must let this machine reach its own containers)"
            wait_for(what, self.toxiproxy.answers, _PATIENCE_SECONDS, self.container.last_words, 0.02)
            self.console = Console(self.container)
        except BaseException:
            self.container.remove()
            raise

    def peers(self, port: int) -> set[Address]:
        """Who has a connection to that port."""
        return {each.far for each in connections(self.container.pid) if each.near.port == port}

    def reset(self, port: int, peers: Collection[Address]) -> None:
        """End those connections as a reset does: both sides hear of it, and what is unsent is dropped."""
        if not peers or not (doomed := self.peers(port) & set(peers)):
            return
        chosen = " or ".join(f"dst {peer}" for peer in doomed)
        self.console.run(
            "ss", "--kill", "--tcp", "--numeric", "state", "connected", f"sport = :{port} and ( {chosen} )"
        )
        if not poll(lambda: not doomed & self.peers(port), _RESET_SECONDS):
            raise HarnessError(
                "the kernel did not reset a link's connections. It needs CONFIG_INET_DIAG_DESTROY: "
                "use a kernel that has it, as Debian's and Ubuntu's do, or --runtime=local"
            )

    def close(self) -> None:
        self.console.close()
        self.container.remove()
