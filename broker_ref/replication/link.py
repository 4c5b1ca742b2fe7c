"""The replication link. The master asks and the slave answers, one message at a time."""

import contextlib
import hmac
import json
import socket
import struct
import threading
from enum import IntEnum
from typing import Any

from onemaster.broker_ref.settings import Settings

PROTOCOL = 1
MASTER_TIME = struct.Struct("<q")  # leads each WRITE, so that the slave can put due times on its own clock

_HEAD = struct.Struct("<BI")
_MAX_GREETING_BYTES = 4096


class Kind(IntEnum):
    CHALLENGE = 1
    HELLO = 2
    WELCOME = 3
    REFUSED = 4
    TRY_AGAIN = 5
    WRITE = 6
    IN_SYNC = 7
    BEAT = 8
    DONE = 9


class Link:
    """Every failure is an OSError, silence for longer than `timeout` included."""

    def __init__(self, connection: socket.socket, timeout: float) -> None:
        connection.settimeout(timeout)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket = connection
        self._turn = threading.Lock()

    def send(self, kind: Kind, body: bytes = b"") -> None:
        unsent = memoryview(_HEAD.pack(kind, len(body)) + body)
        while unsent:  # sendall would count a slow link as a silent one
            unsent = unsent[self._socket.send(unsent) :]

    def receive(self, limit: int = 2**32) -> tuple[int, bytes]:
        kind, length = _HEAD.unpack(self._read(_HEAD.size))
        if length > limit:
            raise ConnectionError("the other end does not speak onemaster's replication protocol")
        return kind, self._read(length)

    def send_greeting(self, kind: Kind, **fields: object) -> None:
        self.send(kind, json.dumps(fields).encode())

    def receive_greeting(self) -> tuple[int, dict[str, Any]]:
        kind, body = self.receive(_MAX_GREETING_BYTES)
        with contextlib.suppress(ValueError, RecursionError):
            if isinstance(fields := json.loads(body), dict):
                return kind, fields
        raise ConnectionError("the other end does not speak onemaster's replication protocol")

    def ask(self, kind: Kind, body: bytes = b"") -> None:
        """Return once the slave has done it. From any thread."""
        with self._turn:
            try:
                self.send(kind, body)
                if self.receive(limit=0)[0] != Kind.DONE:
                    raise ConnectionError("the slave's answer was not understood")
            except OSError:
                self.interrupt()  # a late answer must not pass for that of the next request
                raise

    def interrupt(self) -> None:
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.interrupt()
        with self._turn:
            self._socket.close()

    def _read(self, length: int) -> bytes:
        chunks = []
        while length:
            chunks.append(self._socket.recv(min(length, 1024 * 1024)))
            if not chunks[-1]:
                raise ConnectionError("the link was closed")
            length -= len(chunks[-1])
        return b"".join(chunks)


def proof(settings: Settings, challenge: str) -> str:
    """Shows that a node knows `userName` and `password`, without sending either."""
    key = json.dumps([settings.user_name, settings.password]).encode()
    return hmac.new(key, challenge.encode(errors="replace"), "sha256").hexdigest()
