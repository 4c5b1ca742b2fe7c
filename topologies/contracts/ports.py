"""Loopback ports that stay ours while nothing listens on them."""

import socket
from typing import NamedTuple

LOOPBACK = "127.0.0.1"


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class ReservedPort:
    """A port held by a socket that is bound but never listens.

    A slave's port is closed for most of a scenario. Linux gives a held port to no other run and to no
    outgoing connection, refuses connections to it, and still lets a server with SO_REUSEADDR listen on it.
    """

    def __init__(self) -> None:
        self._holder = socket.socket()
        # Bound first, so that the kernel picks a port that no socket at all is using.
        self._holder.bind((LOOPBACK, 0))
        self._holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.address = Address(*self._holder.getsockname())

    def close(self) -> None:
        self._holder.close()


def accepts_connections(address: Address, seconds: float = 5.0) -> bool:
    try:
        socket.create_connection(address, seconds).close()
    except OSError:
        return False
    return True
