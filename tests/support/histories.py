"""Literal histories. Times are in seconds."""

from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.history.events import Event

ORIGIN = 1_790_000_000_000_000  # 2026-09-21 14:13:20 UTC
QUEUE = "/queue/s.orders"


def at(seconds):
    return ORIGIN + round(seconds * 1_000_000)


def event(seconds, name, **fields):
    for key in ("began", "since", "until", "due", "ordeal_end"):
        if key in fields:
            fields[key] = at(fields[key])
    return Event.of(at(seconds), name, **fields)


def sent(id, node, began, confirmed=None, conn=None, dest=QUEUE, client="p", **details):
    """A send, and its receipt if `confirmed` gives a time."""
    fields = {"id": id, "dest": dest, "node": node, "client": client, "conn": conn or f"to-{node}"}
    events = [event(began, "send", **fields, **details)]
    if confirmed is not None:
        events.append(event(confirmed, "send_ok", **fields, began=began, tx=details.get("tx")))
    return events


def consumed(id, seconds, **details):
    fields = {"id": id, "dest": QUEUE, "client": "c"}
    return [
        event(seconds, "deliver", **fields, **details),
        event(seconds + 0.001, "ack", **fields),
        event(seconds + 0.002, "ack_ok", **fields),
    ]


def expect(check, nodes, since, until, **details):
    return event(since, "expect", check=check, nodes=nodes, since=since, until=until, **details)


def scenario(*parts, drained=True, claim=()):
    events = [event(0, "start", format=1, scenario="test_it", acks="client")]
    for part in parts:
        events += part if isinstance(part, list) else [part]
    if claim is not None:
        events.append(event(99, "claim", checks=list(claim)))
    if drained is not None:
        events.append(event(100, "end", drained=drained))
    return events


def examine(check, *parts, **options):
    return check.examine(Evidence(scenario(*parts, **options)))
