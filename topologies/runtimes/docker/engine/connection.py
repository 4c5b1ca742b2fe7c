"""Reaches the Docker engine. The SDK is imported only on use, because every pytest run loads this."""

import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from onemaster.core.errors import HarnessError

if TYPE_CHECKING:
    import docker

PRIVATE_VARIABLE = "ONEMASTER_PRIVATE_ENGINE"
"""Set for a command that runs beside a private engine, where nothing can be downloaded."""

PATIENCE_SECONDS = 120
ADVICE = "start Docker, or as root run `make conformance-docker`, which starts a private engine"
_DEFAULT_HOST = "unix:///var/run/docker.sock"


def is_private() -> bool:
    return PRIVATE_VARIABLE in os.environ


def engine_host() -> str:
    return os.environ.get("DOCKER_HOST") or _DEFAULT_HOST


@functools.cache
def client() -> "docker.DockerClient":
    import docker

    return docker.DockerClient(engine_host(), timeout=PATIENCE_SECONDS)


@contextmanager
def asking_engine(to: str) -> Iterator[None]:
    """Turns whatever the SDK raises into a HarnessError. `to` follows "Docker failed to"."""
    from docker.errors import DockerException

    try:
        yield
    except (DockerException, OSError) as error:  # those of requests are OSErrors
        raise HarnessError(
            f"Docker failed to {to}: {getattr(error, 'explanation', None) or error}"
        ) from error


@functools.cache
def why_no_engine() -> str | None:
    """In words that follow a topology's name."""
    host = engine_host()
    if not host.startswith("unix://"):
        return (
            f"needs a Docker engine on this machine, and DOCKER_HOST is {host}: "
            "unset it, or name a unix:// socket"
        )
    socket = Path(host.removeprefix("unix://"))
    if not os.path.exists(socket):
        return f"needs a Docker engine, and there is none at {socket}: {ADVICE}"
    if not os.access(socket, os.R_OK | os.W_OK):
        return f"needs a Docker engine, and this user may not use {socket}: join its group, or run as root"
    try:
        with asking_engine("answer"):
            about = client().info()
    except HarnessError:
        return f"needs a Docker engine, and none answers at {socket}: {ADVICE}"
    options = " ".join(about.get("SecurityOptions") or ())
    if about.get("KernelVersion") != os.uname().release or "rootless" in options or "userns" in options:
        return (
            f"needs an engine that shares this machine's kernel, network and user ids, and the one at "
            f"{socket} is rootless, remaps users or runs in a virtual machine: "
            "as root, run `make conformance-docker`, which starts a private engine"
        )
    return None
