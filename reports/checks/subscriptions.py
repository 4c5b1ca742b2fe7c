"""A durable subscription begins and ends when its client says so."""

from onemaster.reports.checks.check import Outcome, Violation, check
from onemaster.reports.checks.deliveries import first_of_each, ids_of, were
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.history.events import Event


@check("A durable subscriber gets nothing from before it subscribed, or from a subscription that it ended")
def only_while_subscribed(evidence: Evidence) -> Outcome:
    """A life of a subscription runs from the first SUBSCRIBE that left, to a confirmed UNSUBSCRIBE."""
    if not evidence.from_suite:  # it needs the one clock
        return Outcome(0)
    # A scheduled message is published when it comes due.
    published = first_of_each(each for each in evidence.named("send_ok") if not each.extra.get("scheduled"))
    beginnings: dict[tuple[str | None, str | None], Event] = {}
    read_by_connection: dict[tuple[str | None, ...], Event] = {}
    examined, too_old = 0, []
    for event in (each for each in evidence.events if each.sub):
        subscription = (event.dest, event.sub)
        reader = (*subscription, str(event.extra.get("conn")))
        if event.event == "subscribe":
            # A connection that subscribes again may still be handed what was on its way before.
            read_by_connection.setdefault(reader, beginnings.setdefault(subscription, event))
        elif event.event == "unsubscribe_ok":
            beginnings.pop(subscription, None)
        elif event.event == "deliver" and (beginning := read_by_connection.get(reader)):
            examined += 1
            if (receipt := published.get((event.dest, event.id))) and receipt.ts < beginning.ts:
                too_old.append((receipt, beginning, event))
    if not too_old:
        return Outcome(examined)
    ids, first = ids_of(too_old), too_old[0][-1]
    message = (
        f"{were(ids)} delivered to a subscription that began later. "
        f"The first is {first.id} on {first.dest}, for {first.sub}."
    )
    return Outcome(examined, [Violation(message, too_old[0], ids)])
