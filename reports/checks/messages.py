"""What must hold of each message."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from onemaster.reports.checks.check import Outcome, Violation, check, seconds
from onemaster.reports.checks.deliveries import CLOCK_TOLERANCE, deliveries_with, first_of_each, ids_of, were
from onemaster.reports.checks.evidence import Evidence, began
from onemaster.reports.history.events import Event

_WITNESS_EVENTS = 12
_SHOWN_CHARACTERS = 60
_DRAIN = "drain"
# More than a master that merely loses its role, or is overloaded, would cause.
_HANG_UPS = 3
# A broker says anew where a dead letter is, and whether it expires there.
_REWRITTEN_IN_A_DEAD_LETTER = ("destination", "expires")

_MEANINGS = {
    "lost": "confirmed, and never delivered",
    "abandoned": "delivered, never acknowledged, and never delivered again",
    "stranded": "confirmed, and delivered only after a cold restart",
    "duplicated": "consumed, with a confirmed ack, more often than sent",
    "phantom": "delivered, but never sent, or sent in a transaction that never committed",
}


def _of_classes(evidence: Evidence, *classes: str) -> list[Violation]:
    violations = []
    for name in classes:
        if keys := evidence.classification.having(name):
            ids, first = [key.id for key in keys], keys[0]
            place = f"{first.dest}, for {first.sub}" if first.sub else first.dest
            violations.append(
                Violation(
                    f"{were(ids)} {name}: {_MEANINGS[name]}. The first is {first.id} on {place}.",
                    evidence.story_of(first.dest, first.id)[:_WITNESS_EVENTS],
                    ids,
                )
            )
    return violations


@check("Nothing that was confirmed is lost")
def no_loss(evidence: Evidence) -> Outcome:
    violations = _of_classes(evidence, "lost", "abandoned", "stranded") + _undeliverable(evidence)
    return Outcome(evidence.classification.confirmed_sends, violations)


def _undeliverable(evidence: Evidence) -> list[Violation]:
    """A master that serves, and hangs up whenever it is asked for its backlog. No drain can finish there."""
    if evidence.drained or not (evidence.from_suite and (restarts := evidence.named("cold_restart"))):
        return []
    served = {
        (each.node, each.extra.get("conn")) for each in evidence.named("send_ok") if each.client == _DRAIN
    }
    drops = [
        each
        for each in evidence.named("disconnect")
        if each.extra.get("by") == "broker" and (each.node, each.extra.get("conn")) in served
    ]
    before = sum(each.ts < restarts[-1].ts for each in drops)
    sent_by_the_drain = {each.id for each in evidence.named("send") if each.client == _DRAIN}
    ids = [key.id for key in evidence.classification.having("pending") if key.id not in sent_by_the_drain]
    if not ids or min(before, len(drops) - before) < _HANG_UPS:
        return []
    message = (
        f"{were(ids)} confirmed, and cannot be read. The master confirmed the drain's sends and then closed "
        f"its connection, {before} times before a cold restart and {len(drops) - before} times after it."
    )
    return [Violation(message, [drops[0], restarts[-1], drops[-1]], ids)]


@check("Nothing is consumed again after its ack was confirmed, or comes again as new")
def no_duplicates(evidence: Evidence) -> Outcome:
    """A broker that confirms no ack may deliver anything again, but it must then say so."""
    as_new = [each for each in evidence.named("deliver") if evidence.from_suite and _is_new(each)]
    violations = _of_classes(evidence, "duplicated")
    if as_new and (repeats := list(_repeats_as_new(evidence))):
        ids = ids_of(repeats)
        message = f"{were(ids)} delivered again, and not marked as redelivered. The first is {ids[0]}."
        violations.append(Violation(message, repeats[0], ids))
    return Outcome(len(evidence.named("ack_ok")) + len(as_new), violations)


def _is_new(delivery: Event) -> bool:
    return delivery.extra.get("as_new") is True


def _repeats_as_new(evidence: Evidence) -> Iterator[list[Event]]:
    """A first delivery may be slow on its way, and so be seen after a second. Not on a later connection."""
    copies = Counter((send.dest, send.id) for send in evidence.named("send"))
    opened = {str(each.extra.get("conn")): began(each) for each in evidence.timed("connect")}
    seen: defaultdict[tuple[str | None, ...], list[Event]] = defaultdict(list)
    for delivery in (each for each in evidence.named("deliver") if not each.dlq):
        earlier, sent = seen[delivery.dest, delivery.id, delivery.sub], copies[delivery.dest, delivery.id]
        if earlier and _is_new(delivery):
            if 0 < sent <= len(new_ones := list(filter(_is_new, earlier))):
                yield [*new_ones, delivery]
            elif sent == 1 and earlier[0].ts < opened.get(str(delivery.extra.get("conn")), 0):
                yield [earlier[0], delivery]
        earlier.append(delivery)


@check("Nothing is delivered that was not sent")
def no_phantoms(evidence: Evidence) -> Outcome:
    return Outcome(len(evidence.named("deliver")), _of_classes(evidence, "phantom"))


@check("Every body arrives as it was sent")
def intact(evidence: Evidence) -> Outcome:
    sent = {(send.dest, send.id, str(send.extra.get("checksum"))) for send in evidence.named("send")}
    pairs = [pair for pair in deliveries_with(evidence, "checksum") if "checksum" in pair[1].extra]
    damaged = [
        (send, got) for send, got in pairs if (got.dest, got.id, str(got.extra["checksum"])) not in sent
    ]
    if not damaged:
        return Outcome(len(pairs))
    ids, (send, delivery) = ids_of(damaged), damaged[0]
    message = (
        f"{were(ids)} delivered with another body. The first is {send.id}: "
        f"{send.extra.get('size', '?')} bytes were sent, and {delivery.extra.get('size', '?')} came."
    )
    return Outcome(len(pairs), [Violation(message, damaged[0], ids)])


@check("Every header arrives as it was sent")
def headers_intact(evidence: Evidence) -> Outcome:
    pairs = [
        (send, got)
        for send, got in deliveries_with(evidence, "headers")
        if evidence.from_suite and type(send.extra["headers"]) is type(got.extra.get("headers")) is dict
    ]
    if not (changed := [pair for pair in pairs if _changed_headers(*pair)]):
        return Outcome(len(pairs))
    ids, (send, delivery) = ids_of(changed), changed[0]
    name = _changed_headers(send, delivery)[0]
    sent, came = send.extra["headers"][name], delivery.extra["headers"].get(name)
    message = (
        f"{were(ids)} delivered with other headers. The first is {send.id}: {name} was sent as "
        f"{sent!r:.{_SHOWN_CHARACTERS}}, and "
        + ("did not come." if came is None else f"came as {came!r:.{_SHOWN_CHARACTERS}}.")
    )
    return Outcome(len(pairs), [Violation(message, changed[0], ids)])


def _changed_headers(send: Event, delivery: Event) -> list[str]:
    excused = _REWRITTEN_IN_A_DEAD_LETTER if delivery.dlq else ()
    came = delivery.extra["headers"]
    return [
        name for name, sent in send.extra["headers"].items() if came.get(name) != sent and name not in excused
    ]


@check("First deliveries keep the order in which one producer's sends were confirmed")
def ordered(evidence: Evidence) -> Outcome:
    """Only sends marked `ordered` count: the suite marks those that a single consumer will read."""
    confirmed = first_of_each(evidence.named("send_ok"))
    newest: dict[tuple[str | None, ...], tuple[Event, Event]] = {}
    seen = set()
    overtaken = []
    for send, delivery in deliveries_with(evidence, "ordered"):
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
    message = f"{were(ids)} overtaken. {first[0].id} was sent before {first[1].id}, and came after it."
    return Outcome(len(seen) - len(newest), [Violation(message, first, ids)])


@check("A scheduled message does not arrive before it is due")
def not_early(evidence: Evidence) -> Outcome:
    pairs = [pair for pair in deliveries_with(evidence, "due") if type(pair[0].extra["due"]) is int]
    early = [(send, got) for send, got in pairs if got.ts < send.extra["due"] - CLOCK_TOLERANCE]
    if not early:
        return Outcome(len(pairs))
    ids, (send, delivery) = ids_of(early), early[0]
    message = f"{were(ids)} early. The first, {send.id}, by {seconds(send.extra['due'] - delivery.ts)}."
    return Outcome(len(pairs), [Violation(message, early[0], ids)])
