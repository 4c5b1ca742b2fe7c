"""A shell that stays open in a container: a command costs milliseconds, and a `docker exec` a hundred."""

import secrets
import shlex
import socket
import struct
import threading
from typing import Any, cast

from onemaster.core.errors import HarnessError
from onemaster.topologies.runtimes.docker.engine.connection import PATIENCE_SECONDS, asking_engine, client
from onemaster.topologies.runtimes.docker.engine.container import Container
from onemaster.topologies.system.processes import last_words

_FRAME_HEADER = struct.Struct(">4xI")


class Console:
    def __init__(self, container: Container) -> None:
        self._name = container.name
        self._mutex = threading.Lock()
        api = client().api
        with asking_engine(f"open a shell in {container.name}"):
            execution = api.exec_create(container.id, ["sh"], stdin=True)["Id"]
            self._stream = cast(Any, api.exec_start(execution, socket=True))
        self._socket: socket.socket = self._stream._sock  # the SDK wraps it for reading only
        self._socket.settimeout(PATIENCE_SECONDS)

    def run(self, *command: str) -> str:
        """Returns its output, and raises if it failed."""
        end = f"\n{secrets.token_hex(8)} "
        with self._mutex, asking_engine(f"run {command[0]} in {self._name}"):
            self._socket.sendall(f'{shlex.join(command)} </dev/null 2>&1; echo "{end}$?"\n'.encode())
            said = b""
            while not (end.encode() in said and said.endswith(b"\n")):
                (size,) = _FRAME_HEADER.unpack(self._read(_FRAME_HEADER.size))
                said += self._read(size)
        output, _, status = said.decode(errors="replace").rpartition(end)
        if int(status):
            raise HarnessError(f"{command[0]} failed in {self._name}: {last_words(output)}")
        return output

    def close(self) -> None:
        self._stream.close()
        self._socket.close()

    def _read(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := self._socket.recv(size - len(data))):
                raise HarnessError(f"the shell in {self._name} has ended")
            data += more
        return data
