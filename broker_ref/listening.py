"""Opens a port."""

import socket

from onemaster.broker_ref.errors import Refusal
from onemaster.broker_ref.settings import Address


def listen_on(address: Address, setting: str) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server(address, family=family, backlog=512)  # sets SO_REUSEADDR
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise Refusal(f"cannot listen on {address} ({setting}): {cause}") from None


def bound_address(listener: socket.socket) -> Address:
    return Address(*listener.getsockname()[:2])
