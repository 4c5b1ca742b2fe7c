"""Where the harness and these programs meet."""

import json
from typing import Any

HOME = "/opt/onemaster"
"""This package is mounted below it, with none of its parents' other modules."""
PACKAGE = "onemaster.topologies.runtimes.docker.nfs.inside"
SETTINGS = f"{HOME}/settings.json"
BROKER_LOG = f"{HOME}/broker.log"
EXPORT = "/export"
ORDERS_PORT = 7000
UNUSED_PORT = 9


def read_settings() -> dict[str, Any]:
    with open(SETTINGS) as file:
        return dict(json.load(file))
