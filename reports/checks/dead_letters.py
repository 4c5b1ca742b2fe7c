"""What belongs in the dead-letter queue, and what does not."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from onemaster.reports.checks.check import Outcome, Violation, check
from onemaster.reports.checks.deliveries import CLOCK_TOLERANCE, deliveries_with, first_of_each, ids_of, were
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.history.events import MICROSECONDS, Event

# A broker goes by its own clock, which a scenario may have moved, so only a long-expired message counts.
_SURELY_EXPIRED = 12 * 3600 * MICROSECONDS

Witness = Sequence[Event]


@check("A rejected or expired message goes to the dead-letter queue once, and no other goes there")
def dead_letters(evidence: Evidence) -> Outcome:
    """One that is nowhere is for `no_loss`, and a queue's that is consumed twice for `no_duplicates`."""
    if not evidence.from_suite:  # an application's log need not record its rejections
        return Outcome(0)
    found = {
        "in the dead-letter queue, though not rejected and not expired": _without_cause(evidence),
        "in the dead-letter queue more often than rejected": _too_often(evidence),
        "delivered again after a confirmed rejection": _back_after_rejection(evidence),
        "delivered long after expiry": _alive_after_expiry(evidence),
    }
    violations = []
    for what, each in found.items():
        if witnesses := list(each):
            ids, first = ids_of(witnesses), witnesses[0][-1]
            message = f"{were(ids)} {what}. The first is {first.id} on {first.dest}."
            violations.append(Violation(message, witnesses[0], ids))
    expiring = sum(_expiry(send) is not None for send in evidence.named("send"))
    return Outcome(len(evidence.named("nack_ok")) + expiring, violations)


def _expiry(send: Event) -> int | None:
    return expires if type(expires := send.extra.get("expires")) is int else None


def _rejections(evidence: Evidence) -> list[Event]:
    """All that may have taken effect. None did in a transaction whose COMMIT never left."""
    committed = {each.tx for each in evidence.named("commit")}
    return [each for each in evidence.named("nack") if not each.tx or each.tx in committed]


def _without_cause(evidence: Evidence) -> Iterator[Witness]:
    sends, rejections = first_of_each(evidence.named("send")), first_of_each(_rejections(evidence))
    for delivery in evidence.named("deliver"):
        if delivery.dlq and (send := sends.get((delivery.dest, delivery.id))):
            rejection, expires = rejections.get((send.dest, send.id)), _expiry(send)
            rejected = rejection is not None and rejection.ts <= delivery.ts
            if not rejected and (expires is None or delivery.ts < expires - CLOCK_TOLERANCE):
                yield send, delivery


def _too_often(evidence: Evidence) -> Iterator[Witness]:
    """A topic's message may be there once for each subscription that rejected it."""
    rejecters = defaultdict(set)
    for rejection in _rejections(evidence):
        if rejection.sub:
            rejecters[rejection.dest, rejection.id].add(rejection.sub)
    consumed = defaultdict(list)
    for receipt in evidence.named("ack_ok"):
        if receipt.dlq and (key := (receipt.dest, receipt.id)) in rejecters:
            consumed[key].append(receipt)
    return (receipts for key, receipts in consumed.items() if len(receipts) > len(rejecters[key]))


def _back_after_rejection(evidence: Evidence) -> Iterator[Witness]:
    copies = Counter((send.dest, send.id) for send in evidence.named("send"))
    rejected = {(each.dest, each.id, each.sub): each for each in reversed(evidence.named("nack_ok"))}
    for delivery in evidence.named("deliver"):
        receipt = rejected.get((delivery.dest, delivery.id, delivery.sub))
        if receipt and receipt.ts < delivery.ts and not delivery.dlq and copies[receipt.dest, receipt.id] < 2:
            yield receipt, delivery


def _alive_after_expiry(evidence: Evidence) -> Iterator[Witness]:
    for send, delivery in deliveries_with(evidence, "expires"):
        if not delivery.dlq and (expires := _expiry(send)) and delivery.ts > expires + _SURELY_EXPIRED:
            yield send, delivery
