"""Skews a container's wall clock with libfaketime."""

import time
from collections.abc import Callable
from pathlib import Path

from onemaster.topologies import user_cache
from onemaster.topologies.docker.container import Container
from onemaster.topologies.docker.downloads import require_network
from onemaster.topologies.local import faketime
from onemaster.topologies.waiting import wait_for

_LOAD_SECONDS = 30


def ensure_library(say: Callable[[str], None] = lambda news: None) -> Path:
    """conda-forge's build, which loads in any image with glibc. This machine's own might not."""
    if not user_cache.find_package(*faketime.PACKAGE):
        require_network("libfaketime")
        say("installing {} {} into the user's cache, once".format(*faketime.PACKAGE))
    return faketime.cached_faketime()


def verify_skew(container: Container, offset: float) -> None:
    """`date` inherits the container's environment."""
    before = time.time()
    faketime.verify_date(container.execute("date", "+%s"), offset, before)
    wait_for(
        f"{container.name} to load libfaketime",
        lambda: faketime.is_loaded_by(container.command_pid) or not container.running,
        _LOAD_SECONDS,
    )
