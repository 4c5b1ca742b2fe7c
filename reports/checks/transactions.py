"""All of a transaction, or none of it."""

from collections import defaultdict
from collections.abc import Sequence

from onemaster.reports.checks.check import Outcome, Violation, check
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.history.events import Event


@check("A transaction takes effect as a whole or not at all, and an open one leaves nothing")
def atomic_transactions(evidence: Evidence) -> Outcome:
    """A send took effect if it was ever delivered; an ack, if its message never came again.

    Both need a full drain, and the second needs the suite's single clock.
    """
    if not (evidence.drained and evidence.from_suite):
        return Outcome(0)
    last_delivery = {(each.dest, each.id): each for each in evidence.named("deliver")}
    sequels = _sequels_of_acks(evidence)
    failed = {each.tx for name in ("send_fail", "ack_fail") for each in evidence.named(name)}
    settled = {each.tx for name in ("commit", "abort", "recover") for each in evidence.named(name)}
    undecided = {each.tx for each in evidence.named("prepare")} - settled
    operations = defaultdict(list)
    for operation in (*evidence.named("send"), *evidence.named("ack")):
        # Once an aborted ack has been repeated, nothing shows which of the two removed the message.
        repeated = (sequel := sequels.get(id(operation))) is not None and sequel.event != "deliver"
        # A prepared branch rightly keeps back what it has acked, until someone settles it.
        held = operation.event == "ack" and operation.tx in undecided
        if operation.tx and not (repeated or held):
            operations[operation.tx].append(operation)

    def deliveries_after(operation: Event) -> Sequence[Event]:
        sent = operation.event == "send"
        delivery = last_delivery.get((operation.dest, operation.id)) if sent else sequels.get(id(operation))
        return [delivery] if delivery and delivery.ts > operation.ts else []

    def took_effect(operation: Event) -> bool:
        return bool(deliveries_after(operation)) == (operation.event == "send")

    violations = []
    for tx, parts in operations.items():
        applied = [part for part in parts if took_effect(part)]
        skipped = [part for part in parts if not took_effect(part)]
        if not applied or not (skipped or tx in failed):
            continue
        message = f"{len(applied)} of the {len(parts)} operations of {tx} took effect"
        if tx in failed:
            message += f", though it was never committed. The {applied[0].event} of {applied[0].id} is one."
            examples = applied[:1]
        else:
            message += (
                f": the {applied[0].event} of {applied[0].id} did, "
                f"and the {skipped[0].event} of {skipped[0].id} did not."
            )
            examples = [applied[0], skipped[0]]
        witness = [event for example in examples for event in (example, *deliveries_after(example))]
        violations.append(Violation(message, witness, [str(part.id) for part in applied]))
    return Outcome(len(operations), violations)


def _sequels_of_acks(evidence: Evidence) -> dict[int, Event]:
    """By the identity of each transacted ack: the next delivery of its message, or the next answer to it."""
    sequels = {}
    waiting: dict[tuple[str | None, ...], Event] = {}
    for event in evidence.events:
        if event.event in ("deliver", "ack", "nack"):
            key = (event.dest, event.id, event.sub)
            if earlier := waiting.pop(key, None):
                sequels[id(earlier)] = event
            if event.event == "ack" and event.tx:
                waiting[key] = event
    return sequels
