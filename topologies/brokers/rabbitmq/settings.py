"""What --broker-set takes, by RabbitMQ's own names, and what is known to be unsafe in it."""

from typing import Annotated

from onemaster.core.validation import Place, between, one_of, validate
from onemaster.topologies.contracts.topology import Settings

PARTITION_HANDLING = "cluster_partition_handling"
_OF_MIRRORS = {
    "ha-sync-mode": ("automatic", "manual"),
    "ha-promote-on-failure": ("when-synced", "always"),
    "ha-promote-on-shutdown": ("when-synced", "always"),
}
# The first of each is the safest, and the default.
_CHOICES = {
    "queue": ("quorum", "mirrored"),
    PARTITION_HANDLING: ("pause_minority", "autoheal", "ignore"),
    **_OF_MIRRORS,
}
_TICK_SECONDS = 4
# Until Mnesia dumps its log, a power loss can undo a queue's declaration. RabbitMQ's period is 90 s.
DUMP_PERIOD = "dump_log_time_threshold"
_DUMP_MILLISECONDS = 1000
_LARGEST = {"net_ticktime": 600, DUMP_PERIOD: 3_600_000}


def defaults(scale: float) -> dict[str, str]:
    tick = max(_TICK_SECONDS, round(_TICK_SECONDS * scale))
    periods = {"net_ticktime": str(tick), DUMP_PERIOD: str(_DUMP_MILLISECONDS)}
    return {name: choices[0] for name, choices in _CHOICES.items()} | periods


def check(settings: Settings) -> None:
    """Each value must be just as it is listed, since it is written into the node's configuration."""
    for name, value in settings.items():
        if name in _LARGEST:
            validate(Annotated[int, between(1, _LARGEST[name])], value, Place(name))
        elif value not in _CHOICES[name]:
            validate(Annotated[str, one_of(_CHOICES[name])], value, Place(name))
            raise Place(name).error(f"write {value!r} as one of: {', '.join(_CHOICES[name])}")
        if name in _OF_MIRRORS and settings.get("queue") != "mirrored":
            raise Place(name).error("is only for queue=mirrored")


def mirror_policy(settings: Settings) -> dict[str, str]:
    return {"ha-mode": "all"} | {name: settings[name] for name in _OF_MIRRORS}


def advice(settings: Settings, *, partitioned: bool) -> list[str]:
    lines, handling, mirrored = [], settings[PARTITION_HANDLING], settings["queue"] == "mirrored"
    if partitioned and handling != "pause_minority":
        ending = (
            "At the heal it restarts the losing side, which drops what only that side had"
            if handling == "autoheal"
            else "They stay apart after the heal"
        )
        harm = "confirm messages of its own" if mirrored else "declare queues of its own"
        lines.append(
            f"{PARTITION_HANDLING}={handling} lets each side of a partition {harm}. {ending}: "
            "set it to pause_minority."
        )
    if mirrored and settings["ha-sync-mode"] == "manual":
        lines.append("ha-sync-mode=manual leaves a mirror that returns empty: set it to automatic.")
    if mirrored and settings["ha-promote-on-failure"] == "always":
        lines.append("ha-promote-on-failure=always lets a mirror that lacks messages lead: use when-synced.")
    if mirrored:
        lines.append("queue=mirrored confirms with whichever mirrors it can reach, if any: use queue=quorum.")
    return lines
