"""What must hold of each message."""

from collections.abc import Iterable, Sequence

from onemaster.reports.checks.check import Outcome, Violation, check, seconds
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.events import Event

_WITNESS_EVENTS = 12
# Brokers keep due times in whole milliseconds of a wall clock that NTP may slew; histories are monotonic.
_SCHEDULE_TOLERANCE = 20_000

_MEANINGS = {
    "lost": "confirmed, and never delivered",
    "abandoned": "delivered, never acknowledged, and never delivered again",
    "stranded": "confirmed, and delivered only after a cold restart",
    "duplicated": "consumed, with a confirmed ack, more often than sent",
    "phantom": "delivered, but never sent, or sent in a transaction that never committed",
}


def _count(ids: Sequence[str]) -> str:
    return "1 message was" if len(ids) == 1 else f"{len(ids):,} messages were"


def _of_classes(evidence: Evidence, *classes: str) -> list[Violation]:
    violations = []
    for name in classes:
        if keys := evidence.classification.having(name):
            ids, first = [key.id for key in keys], keys[0]
            place = f"{first.dest}, for {first.sub}" if first.sub else first.dest
            violations.append(
                Violation(
                    f"{_count(ids)} {name}: {_MEANINGS[name]}. The first is {first.id} on {place}.",
                    evidence.story_of(first.dest, first.id)[:_WITNESS_EVENTS],
                    ids,
                )
            )
    return violations


def _first_of_each(events: Iterable[Event]) -> dict[tuple[str | None, str | None], Event]:
    first: dict[tuple[str | None, str | None], Event] = {}
    for event in events:
        first.setdefault((event.dest, event.id), event)
    return first


def _deliveries_with(evidence: Evidence, field: str) -> list[tuple[Event, Event]]:
    """Each delivery of a message whose send has that field, beside the send."""
    sends = _first_of_each(send for send in evidence.named("send") if field in send.extra)
    pairs = ((sends.get((each.dest, each.id)), each) for each in evidence.named("deliver"))
    return [(send, delivery) for send, delivery in pairs if send]


def _ids(pairs: Iterable[tuple[Event, Event]]) -> list[str]:
    return list(dict.fromkeys(str(delivery.id) for _, delivery in pairs))


@check("Nothing that was confirmed is lost")
def no_loss(evidence: Evidence) -> Outcome:
    return Outcome(
        evidence.classification.confirmed_sends, _of_classes(evidence, "lost", "abandoned", "stranded")
    )


@check("Nothing is consumed again after its ack was confirmed")
def no_duplicates(evidence: Evidence) -> Outcome:
    return Outcome(len(evidence.named("ack_ok")), _of_classes(evidence, "duplicated"))


@check("Nothing is delivered that was not sent")
def no_phantoms(evidence: Evidence) -> Outcome:
    return Outcome(len(evidence.named("deliver")), _of_classes(evidence, "phantom"))


@check("Every body arrives as it was sent")
def intact(evidence: Evidence) -> Outcome:
    sent = {(send.dest, send.id, str(send.extra.get("checksum"))) for send in evidence.named("send")}
    pairs = [pair for pair in _deliveries_with(evidence, "checksum") if "checksum" in pair[1].extra]
    damaged = [
        (send, got) for send, got in pairs if (got.dest, got.id, str(got.extra["checksum"])) not in sent
    ]
    if not damaged:
        return Outcome(len(pairs))
    ids, (send, delivery) = _ids(damaged), damaged[0]
    message = (
        f"{_count(ids)} delivered with another body. The first is {send.id}: "
        f"{send.extra.get('size', '?')} bytes were sent, and {delivery.extra.get('size', '?')} came."
    )
    return Outcome(len(pairs), [Violation(message, damaged[0], ids)])


@check("First deliveries keep the order in which one producer's sends were confirmed")
def ordered(evidence: Evidence) -> Outcome:
    """Only sends marked `ordered` count: the suite marks those that a single consumer will read."""
    confirmed = _first_of_each(evidence.named("send_ok"))
    newest: dict[tuple[str | None, ...], tuple[Event, Event]] = {}
    seen = set()
    overtaken = []
    for send, delivery in _deliveries_with(evidence, "ordered"):
        key = (send.dest, send.id)
        if send.extra["ordered"] is not True or key not in confirmed or delivery.dlq:
            continue
        if (key, delivery.sub) in seen:
            continue
        seen.add((key, delivery.sub))
        lane = (send.dest, send.client, delivery.sub)
        later_send, later_delivery = newest.setdefault(lane, (send, delivery))
        if send.ts < later_send.ts:
            overtaken.append((send, later_send, later_delivery, delivery))
        else:
            newest[lane] = send, delivery
    if not overtaken:
        return Outcome(len(seen) - len(newest))
    ids, first = [str(witness[0].id) for witness in overtaken], overtaken[0]
    message = f"{_count(ids)} overtaken. {first[0].id} was sent before {first[1].id}, and came after it."
    return Outcome(len(seen) - len(newest), [Violation(message, first, ids)])


@check("A scheduled message does not arrive before it is due")
def not_early(evidence: Evidence) -> Outcome:
    pairs = [pair for pair in _deliveries_with(evidence, "due") if type(pair[0].extra["due"]) is int]
    early = [(send, got) for send, got in pairs if got.ts < send.extra["due"] - _SCHEDULE_TOLERANCE]
    if not early:
        return Outcome(len(pairs))
    ids, (send, delivery) = _ids(early), early[0]
    message = f"{_count(ids)} early. The first, {send.id}, by {seconds(send.extra['due'] - delivery.ts)}."
    return Outcome(len(pairs), [Violation(message, early[0], ids)])
