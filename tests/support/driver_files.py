"""Driver files for tests: the stored one, and a small one to vary."""

from pathlib import Path

import tomli_w

from onemaster.topologies.brokers.described import read_driver
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.ports import LOOPBACK, Address
from onemaster.topologies.kinds.shared_folder import SHARED_FILE

STORED = Path(__file__).resolve().parents[1] / "stored/driver-format-1/reference.toml"
SMALL = {
    "format": 1,
    "name": "small",
    "command": ["broker", "{{ client.address }}", "{{ data_folder }}"],
    "lock_file": "lock",
    "topology": {"shared-file": {}},
    "timings": {"keep_alive": 100, "lock_interval": 200},
    "role": {"from": "log", "master": "now master", "slave": "now slave"},
}


def write_small(folder, **changes):
    """A change of None leaves the key out."""
    document = {key: value for key, value in (SMALL | changes).items() if value is not None}
    (path := folder / "driver.toml").write_text(tomli_w.dumps(document))
    return path


def small_driver(folder, **changes):
    return read_driver(write_small(folder, **changes))


def plan_in(folder, **fields):
    places = {"client": Address(LOOPBACK, 1), "status": Address(LOOPBACK, 2), "data_folder": Path("/store")}
    return NodePlan("broker-2", SHARED_FILE, private_folder=folder, **places | fields)
