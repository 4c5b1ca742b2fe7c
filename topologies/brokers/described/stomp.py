"""The [stomp] table of a driver file."""

from typing import Any

from onemaster.topologies.brokers.described.headers import header_name, read_headers
from onemaster.topologies.brokers.described.tables import Value
from onemaster.topologies.contracts.dialect import StompDialect

_PREFIXES = ("queue_prefix", "topic_prefix")
_NAMES = ("prefetch_header", "subscription_header", "delay_header", "client_id_header")
_EXTRAS = ("connect_headers", "send_headers", "subscribe_headers", "durable_headers")
_MAX_PREFETCH_UNIT = 1024 * 1024

# The verdict rests on these: with another ack mode, say, a delivery would no longer mean what it does.
_THE_SUITES_OWN = frozenset(
    {"accept-version", "heart-beat", "destination", "id", "ack", "receipt", "transaction"}
    | {"persistent", "content-length"}
)


def read_dialect(value: Value) -> StompDialect:
    table = value.table(*_PREFIXES, "dead_letter_queue", *_NAMES, "prefetch_unit", *_EXTRAS)
    given: dict[str, Any] = {}
    for key, each in table.items():
        if not each:
            continue
        if key in _EXTRAS:
            for name, header in each.entries():
                _refuse_the_suites_own(name, header)
            given[key] = read_headers(each)
        elif key in _NAMES:
            _refuse_the_suites_own(each.line(), each)
            given[key] = header_name(each.line(), each)
        elif key == "prefetch_unit":
            given[key] = each.number(1, _MAX_PREFETCH_UNIT)
        else:
            given[key] = "" if key in _PREFIXES and each.raw == "" else each.line()
    return StompDialect(**given)


def _refuse_the_suites_own(name: str, value: Value) -> None:
    if name.lower() in _THE_SUITES_OWN or name.lower().startswith("om-"):
        raise value.place.error(f"the suite sets the header {name} itself")
