"""Where a topology puts each node, and what it may ask of a runtime for that."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from onemaster.topologies.contracts.database import DatabaseLogin
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.contracts.ports import LOOPBACK, Address

if TYPE_CHECKING:
    from onemaster.topologies.contracts.topology import Topology

Ends = tuple[str, str]
"""Of a link: the node that connects, and the node or STORE that it connects to."""
STORE = "store"


@dataclass(frozen=True)
class NodePlan:
    """Where the runtime has put one node. Only the fields of its topology are set."""

    name: str
    topology: "Topology"
    client: Address
    status: Address
    private_folder: Path
    """Removed after the scenario, so it may hold passwords."""
    database: DatabaseLogin | None = None
    data_folder: Path | None = None
    scheduler_folder: Path | None = None
    side_folder: Path | None = None
    """On a database topology: a folder that all nodes share, for what a broker keeps outside it."""
    replication: Address | None = None
    """Where it listens for other nodes."""
    master: Address | None = None
    """Where a pure slave finds its master."""
    members: Mapping[str, Address] = field(default_factory=dict)
    """Where it finds each other node, by name, if all talk to all."""
    peers: tuple[Address, ...] = ()
    """The other nodes' client ports, if network connectors are to join them."""
    in_container: bool = False
    """The command then runs on the driver's `Software`. Folders have one path inside and outside."""
    protocols: frozenset[str] = Layout().protocols
    """To be served on the `client` address."""


class Site(Protocol):
    layout: Layout

    def new_address(self, node: str) -> Address:
        """A port of that node's, on which nothing else will listen."""

    def link(self, ends: Ends, upstream: Address) -> Address:
        """Make a link that can be broken. Returns the address that leads through it to `upstream`."""

    def mesh_address(self, node: str) -> Address:
        """Where the others reach it, with the trait MESH. Its host is the node's alone, with every port."""

    def database_login(self, node: str) -> DatabaseLogin:
        """To the scenario's one schema, through the link (node, STORE)."""

    def shared_folder(self) -> Path:
        """As one more node sees it."""

    def own_folder(self, node: str) -> Path: ...


def node_names(topology: "Topology", layout: Layout) -> list[str]:
    return [f"broker-{number + 1}" for number in range(layout.nodes or topology.sizes[0])]


def plans_on(site: Site, topology: "Topology", folder: Path) -> list[NodePlan]:
    layout = site.layout
    clients = {name: site.new_address(name) for name in node_names(topology, layout)}
    bare = [
        NodePlan(
            name,
            topology,
            client,
            site.new_address(name),
            folder / name,
            peers=tuple(each for each in clients.values() if each != client and layout.network_connectors),
            protocols=layout.protocols,
        )
        for name, client in clients.items()
    ]
    return topology.lay_out(site, bare)


def usual_mesh_address(node: str) -> Address:
    """It can be the same in every cluster, since none can reach another."""
    return Address(f"10.77.0.{node.rpartition('-')[2]}", 25672)


def imagined_plans(
    topology: "Topology", folder: Path = Path("/sample"), layout: Layout | None = None
) -> list[NodePlan]:
    """To try a configuration on. Nothing is opened or made for them."""
    return plans_on(_ImaginedSite(folder, layout or Layout()), topology, folder)


class _ImaginedSite:
    def __init__(self, folder: Path, layout: Layout) -> None:
        self.layout = layout
        self._folder = folder
        self._ports = itertools.count(1)

    def new_address(self, node: str) -> Address:
        return Address(LOOPBACK, next(self._ports))

    def link(self, ends: Ends, upstream: Address) -> Address:
        return upstream

    def mesh_address(self, node: str) -> Address:
        return usual_mesh_address(node)

    def database_login(self, node: str) -> DatabaseLogin:
        return DatabaseLogin(Address(LOOPBACK, 3306), "user", "password", "schema")

    def shared_folder(self) -> Path:
        return self._folder / "shared"

    def own_folder(self, node: str) -> Path:
        return self._folder / node / "data"
