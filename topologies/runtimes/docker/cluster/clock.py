"""Skews a container's wall clock with libfaketime."""

import base64
import time
from pathlib import Path

from onemaster.core.waiting import wait_for
from onemaster.topologies.runtimes.docker.engine.container import Container
from onemaster.topologies.system import faketime

_LOAD_SECONDS = 30


def skewed_environment(offset: float, seat: Container, folder: Path) -> dict[str, str]:
    """Copies the library from the seat to a folder of the node's, so that its own image needs none."""
    library = folder / Path(faketime.LIBRARY).name
    if not library.exists():
        library.write_bytes(
            base64.b64decode(seat.execute("sh", "-c", f"base64 /usr/lib/*/{faketime.LIBRARY}"))
        )
    return faketime.skew_variables(offset, str(library))


def verify_skew(container: Container, offset: float) -> None:
    """`date` inherits the container's environment."""
    before = time.time()
    faketime.verify_date(container.execute("date", "+%s"), offset, before)
    wait_for(
        f"{container.name} to load libfaketime",
        lambda: faketime.is_loaded_by(container.command_pid) or not container.running,
        _LOAD_SECONDS,
    )
