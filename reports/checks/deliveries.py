"""Deliveries beside their sends, which several checks of messages start from."""

from collections.abc import Iterable, Sequence

from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.history.events import Event

# Brokers keep times in whole milliseconds of a wall clock that NTP may slew; histories are monotonic.
CLOCK_TOLERANCE = 20_000


def first_of_each(events: Iterable[Event]) -> dict[tuple[str | None, str | None], Event]:
    first: dict[tuple[str | None, str | None], Event] = {}
    for event in events:
        first.setdefault((event.dest, event.id), event)
    return first


def deliveries_with(evidence: Evidence, field: str) -> list[tuple[Event, Event]]:
    """Each delivery of a message whose send has that field, beside the send."""
    sends = first_of_each(send for send in evidence.named("send") if field in send.extra)
    pairs = ((sends.get((each.dest, each.id)), each) for each in evidence.named("deliver"))
    return [(send, delivery) for send, delivery in pairs if send]


def ids_of(witnesses: Iterable[Sequence[Event]]) -> list[str]:
    """Each witness ends with an event of the message that it is about."""
    return list(dict.fromkeys(str(witness[-1].id) for witness in witnesses))


def were(ids: Sequence[str]) -> str:
    return "1 message was" if len(ids) == 1 else f"{len(ids):,} messages were"
