"""Starts the hub, puts commands on its hosts, and tells it what to cut."""

import functools
import json
import os
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.plan import Ends, usual_mesh_address
from onemaster.topologies.system.network import hub
from onemaster.topologies.system.processes import Process, scratch_folder

_TOOLS = {"ip": "iproute2", "nsenter": "util-linux"}


def _search_path() -> str:
    """Some systems keep `ip` where only root's PATH looks."""
    return os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


class PrivateNetwork:
    def __init__(self, ports: Mapping[str, Sequence[int]], log: Path) -> None:
        """By each host's name, the ports of its loopback that are to appear on ours."""
        self._addresses = {name: usual_mesh_address(name).host for name in ports}
        doors = json.dumps({self._addresses[name]: own for name, own in ports.items()})
        command = [sys.executable, "-I", "-S", hub.__file__, doors]
        self._process = Process(command, log, {"PATH": _search_path()}, piped=True)
        try:
            self._namespaces = dict(zip(ports, self._parsed(self._process.pipes[1].readline()), strict=True))
            self.cut(())
        except HarnessError:
            self.close()
            raise

    def entering(self, host: str) -> list[str]:
        """What goes before a command to run it there, as the same process."""
        user = f"/proc/{self._process.pid}/ns/user"
        return ["nsenter", f"--user={user}", f"--net={self._namespaces[host]}", "--preserve-credentials"]

    def cut(self, pairs: Collection[Ends]) -> None:
        wanted = sorted([self._addresses[source], self._addresses[target]] for source, target in set(pairs))
        if (lost := self._parsed(self._process.ask(json.dumps(wanted)))) != wanted:
            raise HarnessError(f"the network was to lose the packets of {wanted}, and lost those of {lost}")

    def starved_seconds(self) -> float:
        return self._process.starved_seconds()

    def close(self) -> None:
        self._process.kill()

    def _parsed(self, answer: str | bytes) -> list[object]:
        if not answer:
            raise HarnessError(self._process.last_words())
        return list(json.loads(answer))


@functools.cache
def why_no_namespaces() -> str | None:
    """Only a real network tells: a sysctl, AppArmor and seccomp can each forbid another step."""
    for tool, package in _TOOLS.items():
        if not shutil.which(tool, path=_search_path()):
            return f"needs the program {tool}: install the package {package}"
    trial = scratch_folder("network-trial")
    try:
        PrivateNetwork({"trial-1": [], "trial-2": []}, trial / "log").close()
    except HarnessError as error:
        return f"needs user namespaces, which fail here ({error}): allow them, or give --runtime=docker"
    finally:
        shutil.rmtree(trial)
    return None
