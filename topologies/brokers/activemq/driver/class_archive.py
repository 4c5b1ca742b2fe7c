"""The JVM's archive of ActiveMQ's classes. A run starts hundreds of brokers, and it shortens each start."""

import hashlib
import shutil
from collections.abc import Callable
from pathlib import Path

from onemaster.core.errors import HarnessError, SetupError
from onemaster.core.waiting import wait_for
from onemaster.topologies.brokers.activemq.driver.installation import Installation
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.ports import ReservedPort, accepts_connections
from onemaster.topologies.kinds.shared_folder import SHARED_FILE
from onemaster.topologies.system import user_cache
from onemaster.topologies.system.processes import Process, scratch_folder

_FILE = "classes.jsa"
_PATIENCE_SECONDS = 300


class ClassArchive:
    def __init__(self, installation: Installation, java: Path) -> None:
        files = [java.resolve(), *installation.jars]
        self._family = f"activemq-classes-{_digest(files)}"
        self._entry = (
            f"{self._family}-{_digest([(each.stat().st_size, each.stat().st_mtime_ns) for each in files])}"
        )

    @property
    def flags(self) -> list[str]:
        folder = user_cache.find_entry(self._entry)
        return [f"-XX:SharedArchiveFile={folder / _FILE}"] if folder and (folder / _FILE).exists() else []

    def ensure(self, command_for: Callable[[NodePlan], list[str]]) -> None:
        """Made by one start and stop of a broker, which also shows that this ActiveMQ starts at all."""
        if user_cache.find_entry(self._entry):
            return
        for stale in user_cache.cache_root().glob(f"{self._family}-*"):  # of a developer's earlier builds
            if not stale.name.startswith(self._entry):
                shutil.rmtree(stale, ignore_errors=True)
        user_cache.ensure_entry(self._entry, lambda folder: _rehearse(command_for, folder / _FILE))


def _rehearse(command_for: Callable[[NodePlan], list[str]], archive: Path) -> None:
    folder, client, status = scratch_folder("rehearsal"), ReservedPort(), ReservedPort()
    plan = NodePlan(
        "rehearsal", SHARED_FILE, client.address, status.address, folder, data_folder=folder / "store"
    )
    java, *arguments = command_for(plan)
    # The warnings about old classes come last, and would hide why a start failed.
    broker = Process(
        [java, f"-XX:ArchiveClassesAtExit={archive}", "-Xlog:cds=off", *arguments], folder / "log"
    )
    try:
        wait_for(
            "it to serve",
            lambda: accepts_connections(plan.client) or not broker.running,
            _PATIENCE_SECONDS,
            broker.last_words,
            0.1,
        )
        if not broker.running:
            raise HarnessError(broker.last_words())
        broker.terminate()
        broker.wait(_PATIENCE_SECONDS)
    except HarnessError as error:
        raise SetupError(f"ActiveMQ does not start: {error}") from None
    finally:
        broker.kill()
        client.close()
        status.close()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:12]
