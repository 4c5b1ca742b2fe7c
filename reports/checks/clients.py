"""What a client library tells its application, against what became of the messages."""

from collections.abc import Iterator

from onemaster.reports.checks.check import Outcome, Violation, check, seconds
from onemaster.reports.checks.deliveries import first_of_each, ids_of, were
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.checks.promises import Doubt, Promise, promise_check
from onemaster.reports.history.events import Event


@check("A transaction that the client reports as rolled back has had no effect", only_when_claimed=True)
def rollback_is_true(evidence: Evidence) -> Outcome:
    """A commit that returned is examined too: a client that finds out the truth passes."""
    delivered, violations = first_of_each(evidence.named("deliver")), []
    for report in evidence.named("rollback_reported"):
        sends = (each for each in evidence.named("send") if each.tx == report.tx)
        if arrived := [(each, got) for each in sends if (got := delivered.get((each.dest, each.id)))]:
            message = (
                f"{report.client} was told that {report.tx} was rolled back, and {were(ids_of(arrived))} "
                "delivered. An application that sends them again makes duplicates."
            )
            witness = sorted([*arrived[0], report], key=lambda event: event.ts)
            violations.append(Violation(message, witness, ids_of(arrived)))
        elif evidence.drained and (gone := list(_acks_that_held(evidence, report))):
            message = (
                f"{report.client} was told that {report.tx} was rolled back, and {were(ids_of(gone))} "
                "not delivered again. An application that undoes its work on them loses them."
            )
            violations.append(Violation(message, gone[0][::-1], ids_of(gone)))
    return Outcome(len(evidence.named("commit")), violations)


def _acks_that_held(evidence: Evidence, report: Event) -> Iterator[tuple[Event, Event]]:
    last_delivery = {(each.dest, each.id, each.sub): each.ts for each in evidence.named("deliver")}
    for ack in evidence.named("ack"):
        if ack.tx == report.tx and last_delivery.get((ack.dest, ack.id, ack.sub), 0) <= ack.ts:
            yield report, ack


@check(
    "A message does not come again once the call that acknowledges it has returned", only_when_claimed=True
)
def ack_is_final(evidence: Evidence) -> Outcome:
    examined = len(evidence.named("ack"))
    if not (again := list(_deliveries_after_a_return(evidence))):
        return Outcome(examined)
    message = (
        f"{were(ids_of(again))} delivered again after the ack had returned with no exception. "
        f"The first is {again[0][1].id}."
    )
    return Outcome(examined, [Violation(message, again[0], ids_of(again))])


def _deliveries_after_a_return(evidence: Evidence) -> Iterator[tuple[Event, Event]]:
    returns = {(each.dest, each.id, each.sub): each for each in reversed(evidence.named("ack_returned"))}
    for delivery in evidence.named("deliver"):
        if (
            returned := returns.get((delivery.dest, delivery.id, delivery.sub))
        ) and returned.ts < delivery.ts:
            yield returned, delivery


@promise_check("With no broker to be had, a send ends within the client's time-out")
def times_out(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    client = promise.event.client
    own = [each for each in evidence.events if each.client == client and each.ts >= promise.since]
    if not (send := next((each for each in own if each.event == "send"), None)):
        return Doubt(f"{client} sent nothing")
    ended = next((each for each in own if each.event == "error" and each.ts >= send.ts), None)
    if ended and ended.ts <= promise.until:
        return None
    if doubt := promise.missed_by_lag(evidence, ended):
        return doubt
    message = f"A send of {client} raised no error within {promise.allowed}."
    return promise.broken(
        message + (f" One came after {seconds(ended.ts - send.ts)}." if ended else ""), send
    )
