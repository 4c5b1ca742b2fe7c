"""Headers that a driver file adds to STOMP frames or to an HTTP request."""

import re

from onemaster.topologies.brokers.described.tables import Value


def header_name(name: str, value: Value) -> str:
    if not re.fullmatch(r"[A-Za-z][\w.-]{0,99}", name, re.ASCII):
        raise value.place.error("a header's name is a letter, then up to 99 letters, digits or . _ -")
    return name


def read_headers(table: Value) -> dict[str, str]:
    return {header_name(name, value): _header_value(value) for name, value in table.entries()}


def _header_value(value: Value) -> str:
    if isinstance(value.raw, bool):
        return str(value.raw).lower()
    if isinstance(value.raw, int):
        return str(value.number(-(10**18), 10**18))
    # CONNECT and HTTP have no escapes, so anything else could begin another header.
    if not re.fullmatch(r"[ -~]*", value.text()):
        raise value.wrong("one line of printable ASCII")
    return value.text()
