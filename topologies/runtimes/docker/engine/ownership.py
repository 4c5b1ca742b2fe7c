"""Labels that say which process made a container, network or volume, and removal by those labels."""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import poll
from onemaster.topologies.runtimes.docker.engine.connection import asking_engine, client
from onemaster.topologies.system.processes import start_time

OWNER_LABEL = "onemaster.owner"
_REMOVAL_SECONDS = 60


@functools.cache
def this_process() -> str:
    """Never the name of another: process ids are reused, and repeat across PID namespaces and boots."""
    return f"{_boot()}/{_pid_namespace()}/{os.getpid()}/{start_time(os.getpid())}"


def is_gone(owner: str) -> bool:
    """False in any doubt, as for a process of another PID namespace."""
    parts = owner.split("/")
    if len(parts) != 4 or not parts[2].isdecimal():
        return False
    boot, namespace, pid, started = parts
    if boot != _boot():
        return True
    if namespace != _pid_namespace():
        return False
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass  # another user's
    return start_time(int(pid)) not in (started, None)


def remove_owned(by: Callable[[str], bool]) -> None:
    """Remove all that bears the label and whose owner is chosen. Nothing else is ever touched."""
    refusals: list[str] = []

    def cleared() -> bool:
        # A removal is refused while another process is at the same one, so only the listing decides.
        removals = _removals(by)
        for removal in removals:
            try:
                with asking_engine("remove what a run left"):
                    removal()
            except HarnessError as error:
                refusals.append(str(error))
        return not removals

    if not poll(cleared, _REMOVAL_SECONDS, every=0.1):
        raise HarnessError(refusals[-1] if refusals else "Docker still lists what it was told to remove")


def _removals(by: Callable[[str], bool]) -> list[Callable[[], object]]:
    api = client().api
    with asking_engine("list what it holds"):
        containers = api.containers(all=True, filters={"label": OWNER_LABEL})
        networks = api.networks(filters={"label": OWNER_LABEL})
        volumes = api.volumes(filters={"label": OWNER_LABEL})["Volumes"] or []
    kinds: list[tuple[list[dict[str, Any]], str, Callable[[str], object]]] = [
        (containers, "Id", functools.partial(api.remove_container, force=True, v=True)),
        (networks, "Id", api.remove_network),
        (volumes, "Name", api.remove_volume),
    ]
    return [
        functools.partial(remove, each[key])
        for listed, key, remove in kinds
        for each in listed
        if by(each["Labels"][OWNER_LABEL])
    ]


def _boot() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _pid_namespace() -> str:
    return str(os.stat("/proc/self/ns/pid").st_ino)
