"""--broker-config for RabbitMQ: what a rabbitmq.conf, and an export of definitions, say of replication."""

import json
from collections.abc import Sequence
from typing import Any

from onemaster.core.errors import SetupError
from onemaster.core.text import read_text
from onemaster.topologies.brokers.rabbitmq.settings import DUMP_PERIOD, PARTITION_HANDLING, check
from onemaster.topologies.contracts.driver import Imported
from onemaster.topologies.contracts.topology import Settings
from onemaster.topologies.kinds.replicated import REPLICATED

# RabbitMQ's own, which hold where the user's files are silent. They are not the safest.
_MIRROR_DEFAULTS = {
    "ha-sync-mode": "manual",
    "ha-promote-on-failure": "always",
    "ha-promote-on-shutdown": "when-synced",
}


def read_config(files: Sequence[str], outranking: Settings) -> Imported:
    conf: dict[str, tuple[str, str]] = {}
    mirrorings: list[dict[str, str]] = []
    for file in files:
        if (text := read_text(file)).lstrip().startswith("{"):
            mirrorings += _mirrorings(file, text)
        else:
            conf |= _lines(file, text)
    handling, where = conf.pop(PARTITION_HANDLING, ("ignore", ""))
    settings = _checked({PARTITION_HANDLING: handling}, where)
    caveats = [] if where else [f"assumed {PARTITION_HANDLING}=ignore, which is RabbitMQ's default"]
    if outranking.get("queue", "mirrored" if mirrorings else "quorum") == "mirrored":
        if any(each != mirrorings[0] for each in mirrorings):
            caveats.append("the policies mirror in different ways, and only the first was tested")
        settings |= {"queue": "mirrored", **(mirrorings[0] if mirrorings else _MIRROR_DEFAULTS)}
        caveats.append("every queue was mirrored on every node, whatever ha-mode says")
    elif "queue" not in outranking:
        caveats.append(
            "assumed quorum queues, since no file has a policy with ha-mode. "
            "A classic queue with no such policy has one copy, and was not tested"
        )
    if "net_ticktime" not in outranking:
        caveats.append("net_ticktime was shortened, so your outages after a silent fault may be longer")
    if DUMP_PERIOD not in outranking:
        caveats.append(f"{DUMP_PERIOD} was shortened: a power loss can undo your queues of under 90 s")
    if ignored := sorted(conf.keys() - {"net_ticktime"}):
        caveats.append(f"ignored {', '.join(ignored)}")
    taken = f"took {', '.join(f'{name}={value}' for name, value in settings.items())}"
    return Imported((REPLICATED,), settings, (taken, *caveats), files=tuple(files), caveats=tuple(caveats))


def _lines(file: str, text: str) -> dict[str, tuple[str, str]]:
    """Each value, with its place."""
    found = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, equals, value = map(str.strip, line.partition("#")[0].partition("="))
        if name and equals and len(name.split()) == 1 and name[0].isalpha():
            found[name] = value.strip("'"), f"{file}:{number}"
        elif name or equals:
            raise SetupError(
                f"{file}:{number}: is not KEY = VALUE. Give a rabbitmq.conf, or definitions as JSON"
            )
    return found


def _mirrorings(file: str, text: str) -> list[dict[str, str]]:
    try:
        policies: list[dict[str, Any]] = [each["definition"] for each in json.loads(text).get("policies", ())]
        found = [
            {name: str(each.get(name, default)) for name, default in _MIRROR_DEFAULTS.items()}
            for each in policies
            if each.get("ha-mode")
        ]
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{file}: is not JSON: {error}") from None
    except (KeyError, TypeError, AttributeError):
        raise SetupError(f"{file}: policies: must be a list of objects, each with a definition") from None
    return [_checked({"queue": "mirrored", **each}, file) for each in found]


def _checked(settings: dict[str, str], where: str) -> dict[str, str]:
    try:
        check(settings)
    except SetupError as error:
        raise SetupError(f"{where}: {error}") from None
    return settings
