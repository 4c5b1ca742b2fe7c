"""Starts one of the programs of `inside/` in a container, and gives it orders."""

import json
import secrets
import socket
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import Address, accepts_connections
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec
from onemaster.topologies.runtimes.docker.nfs.inside.places import HOME, ORDERS_PORT, PACKAGE, SETTINGS
from onemaster.topologies.system.processes import last_words

# Above TCP's longest back-off, which an order may have to sit out after a partition.
PATIENCE_SECONDS = 180
_PROGRAMS = Path(__file__).with_name("inside").resolve()


def program(name: str) -> list[str]:
    return ["python3", "-BS", "-m", f"{PACKAGE}.{name}"]


def bind(source: Path, target: str, *, writable: bool = False) -> dict[str, object]:
    return {"Type": "bind", "Source": str(source), "Target": target, "ReadOnly": not writable}


class Agent:
    def __init__(self, spec: ContainerSpec, settings: Mapping[str, object], folder: Path) -> None:
        """Does not wait for it. `folder` is private: its settings go there, with the secret of its orders."""
        self._secret = secrets.token_hex(16)
        file = folder / f"{spec.name}.json"
        file.write_text(json.dumps({**settings, "secret": self._secret}))
        programs = bind(_PROGRAMS, f"{HOME}/{PACKAGE.replace('.', '/')}")
        mounts = [programs, bind(file, SETTINGS), *spec.options.get("mounts", ())]
        options = {**spec.options, "mounts": mounts, "working_dir": HOME}
        self.container = Container(replace(spec, options=options))
        self._address: Address | None = None

    def await_ready(self, host: str) -> None:
        address = self._address = Address(host, ORDERS_PORT)
        name = self.container.name

        def listening() -> bool:
            if not self.container.running:
                raise HarnessError(f"{name} did not boot: {self._complaint()}")
            return accepts_connections(address, 0.25)

        wait_for(f"{name} to boot", listening, PATIENCE_SECONDS, self._complaint, every=0.05)

    def order(self, name: str, **arguments: object) -> Any:
        assert self._address
        failed = f"{self.container.name} failed to {name.replace('_', ' ')}"
        if not self.container.running:
            raise HarnessError(f"{failed}, because it is down: {self._complaint()}")
        try:
            with socket.create_connection(self._address, PATIENCE_SECONDS) as connection:
                connection.sendall(f"{self._secret}\n{json.dumps([name, arguments])}\n".encode())
                with connection.makefile("rb") as stream:
                    line = stream.readline()
        except OSError as error:
            raise HarnessError(f"{failed}: {error}") from error
        answer = json.loads(line) if line else {"error": self._complaint()}
        if "error" in answer:
            raise HarnessError(f"{failed}: {answer['error']}")
        return answer["result"]

    def close(self, log: Path) -> None:
        try:
            with log.open("a") as file:
                file.write(self.container.output())
        finally:
            self.container.remove()

    def _complaint(self) -> str:
        """A kernel that loses its init ends with a stack trace, which says nothing of the cause."""
        return last_words(self.container.output().partition("Kernel panic")[0])
