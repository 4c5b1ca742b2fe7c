"""What a template may name, and the values that one node gives them."""

from collections.abc import Mapping
from pathlib import Path

from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.ports import Address

NAMES = (
    "settings",
    "folders",
    "topology",
    "node",
    "client",
    "status",
    "data_folder",
    "scheduler_folder",
    "database",
    "side_folder",
    "replication",
    "master",
    "members",
    "peers",
    "in_container",
)


def node_folder(plan: NodePlan) -> Path:
    """Apart from what the runtime keeps in the private folder, so that no file name can clash."""
    return plan.private_folder / "node"


def placeholders(
    plan: NodePlan, settings: Mapping[str, object], folders: Mapping[str, Path]
) -> dict[str, object]:
    """What the node's topology lacks is left out, so that `is defined` tells and a slip is an error."""
    login, number = plan.database, plan.name.rpartition("-")[2]
    values = {
        "settings": dict(settings),
        "folders": {name: str(path) for name, path in folders.items()},
        "topology": plan.topology.name,
        "node": {"name": plan.name, "number": int(number), "folder": str(node_folder(plan))},
        "client": _parts(plan.client),
        "status": _parts(plan.status),
        "data_folder": plan.data_folder and str(plan.data_folder),
        "scheduler_folder": plan.scheduler_folder and str(plan.scheduler_folder),
        "database": login
        and _parts(login.address)
        | {key: getattr(login, key) for key in ("user", "password", "schema", "kind")},
        "side_folder": plan.side_folder and str(plan.side_folder),
        "replication": plan.replication and _parts(plan.replication),
        "master": plan.master and _parts(plan.master),
        "members": {name: _parts(address) for name, address in plan.members.items()} or None,
        "peers": [_parts(peer) for peer in plan.peers],
        "in_container": plan.in_container,
    }
    return {name: value for name, value in values.items() if value is not None}


def _parts(address: Address) -> dict[str, object]:
    return {"host": address.host, "port": address.port, "address": str(address)}
