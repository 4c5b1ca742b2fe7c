"""How long the processes below a container's command have waited for a processor."""

from contextlib import suppress
from pathlib import Path

from onemaster.topologies.runtimes.docker.engine.container import Container
from onemaster.topologies.system.starvation import Starvation


class FamilyStarvation:
    """Their waits add up. A guest has one processor, which its kernel and its programs take in turn."""

    def __init__(self, container: Container) -> None:
        self._container = container
        self._living: dict[str, tuple[Starvation, float]] = {}
        self._seconds = 0.0

    def seconds(self) -> float:
        living = {}
        for pid in self._children():
            starvation, before = self._living.get(pid) or (Starvation(int(pid)), 0.0)
            living[pid] = starvation, starvation.seconds()
            self._seconds += living[pid][1] - before
        self._living = living
        return self._seconds + self._container.starved_seconds()

    def _children(self) -> list[str]:
        children = []
        for listing in Path(f"/proc/{self._container.command_pid}/task").glob("*/children"):
            with suppress(OSError):  # the thread has just ended
                children += listing.read_text().split()
        return children
