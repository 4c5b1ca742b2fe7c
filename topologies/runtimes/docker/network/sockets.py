"""The TCP connections in a process's network namespace, as /proc shows them."""

import socket
import sys
from dataclasses import dataclass
from pathlib import Path

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.ports import Address

_TIME_WAIT, _CLOSED, _LISTENING = "06", "07", "0A"


@dataclass(frozen=True)
class Connection:
    near: Address
    far: Address
    backing_off: bool
    """What it last sent went unanswered, and it waits to try again."""


def connections(pid: int | None) -> list[Connection]:
    tables = Path(f"/proc/{pid}/net")
    try:
        lines = (tables / "tcp").read_text().splitlines()[1:]
        if (tables / "tcp6").exists():  # a JVM's IPv4 connections are listed there
            lines += (tables / "tcp6").read_text().splitlines()[1:]
    except OSError as error:
        raise HarnessError(f"cannot list a container's connections: {error}") from error
    return [
        Connection(_address(near), _address(far), bool(int(retransmissions, 16) or int(probes)))
        for _, near, far, state, _, _, retransmissions, _, probes, *_ in map(str.split, lines)
        if state not in (_TIME_WAIT, _CLOSED, _LISTENING)
    ]


def _address(text: str) -> Address:
    host, port = text.split(":")
    return Address(socket.inet_ntoa(int(host[-8:], 16).to_bytes(4, sys.byteorder)), int(port, 16))
