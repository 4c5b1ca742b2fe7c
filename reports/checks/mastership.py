"""Never two masters: by what nodes do, and by what they say."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from typing import NamedTuple

from onemaster.reports.checks.check import Outcome, Violation, check, seconds
from onemaster.reports.checks.evidence import Evidence, began
from onemaster.reports.history.events import Event

_SAME_STRETCH = 500_000


class _Interleaving(NamedTuple):
    """A, B, A: each was begun only after the one before it had been answered."""

    before: Event
    intruder: Event
    after: Event
    until: int
    """When the first of the two tenures ended, but no sooner than the witness does."""

    @property
    def span(self) -> tuple[int, int]:
        return self.intruder.ts, self.until


def _earlier(one: Event, other: Event) -> Event:
    return one if one.ts < other.ts else other


class _Answers:
    """One node's answers, searchable for the first to end among those begun after a moment."""

    def __init__(self, answers: Iterable[Event]) -> None:
        by_start = sorted(answers, key=began)
        self._starts = [began(answer) for answer in by_start]
        self._earliest_from = list(accumulate(reversed(by_start), _earlier))[::-1]

    def first_begun_after(self, moment: int) -> Event | None:
        index = bisect_right(self._starts, moment)
        return self._earliest_from[index] if index < len(self._starts) else None


def _interleavings(tenures: Sequence[Sequence[Event]], answers: Iterable[Event]) -> Iterator[_Interleaving]:
    """A tenure is a run of one node's answers, in time order, across which it cannot have stepped down."""
    by_node = defaultdict(list)
    for answer in answers:
        by_node[answer.node].append(answer)
    rivals = {node: _Answers(own) for node, own in by_node.items()}
    tenure_ends = {id(answer): tenure[-1].ts for tenure in tenures for answer in tenure}
    for tenure in tenures:
        own = _Answers(tenure)
        for rival in (each for node, each in rivals.items() if node != tenure[0].node):
            moment = tenure[0].ts
            while (intruder := rival.first_begun_after(moment)) and (
                after := own.first_begun_after(intruder.ts)
            ):
                before = tenure[bisect_left(tenure, began(intruder), key=lambda answer: answer.ts) - 1]
                until = max(after.ts, min(tenure[-1].ts, tenure_ends.get(id(intruder), intruder.ts)))
                yield _Interleaving(before, intruder, after, until)
                moment = max(until, began(intruder))


def _per_pair(found: Iterable[_Interleaving]) -> list[_Interleaving]:
    """One witness for each stretch of time in which the same two nodes overlap."""
    stretches: dict[frozenset[str | None], list[_Interleaving]] = defaultdict(list)
    for each in sorted(found, key=lambda each: (each.intruder.ts, each.after.ts)):
        known = stretches[frozenset((each.before.node, each.intruder.node))]
        if known and each.intruder.ts <= known[-1].until + _SAME_STRETCH:
            known[-1] = known[-1]._replace(until=max(known[-1].until, each.until))
        else:
            known.append(each)
    return sorted(chain(*stretches.values()), key=lambda each: each.intruder.ts)


@check("There are never two masters", only_where_guaranteed=True)
def single_master(evidence: Evidence) -> Outcome:
    # A node that steps down closes its connections, so one connection is one tenure.
    connections = defaultdict(list)
    for receipt in evidence.confirmations:
        if (connection := receipt.extra.get("conn")) is not None:
            connections[receipt.node, receipt.client, str(connection)].append(receipt)
    violations = [
        Violation(
            f"{found.before.node} confirmed {found.before.id}, then {found.intruder.node} confirmed "
            f"{found.intruder.id}, then {found.after.node} confirmed {found.after.id} on the same connection "
            f"as before. Each request began after the one before it was confirmed. "
            f"The overlap lasted about {seconds(found.until - found.intruder.ts)}.",
            found[:3],
            span=found.span,
        )
        for found in _per_pair(_interleavings(list(connections.values()), evidence.confirmations))
    ]
    return Outcome(sum(len(receipts) - 1 for receipts in connections.values()), violations)


@check("Only one node at a time says that it is master", only_when_claimed=True)
def single_claim(evidence: Evidence) -> Outcome:
    """Weaker than `single_master`: a node that has yet to hear of its successor may claim harmlessly."""
    tenures: list[list[Event]] = []
    current: dict[str | None, list[Event]] = {}
    reports = (*evidence.timed("role"), *evidence.named("node_start"))
    for event in sorted(reports, key=lambda event: event.ts):
        if event.extra.get("slave") is not False:
            current.pop(event.node, None)
        elif event.node in current:
            current[event.node].append(event)
        else:
            tenures.append(current.setdefault(event.node, [event]))
    claims = [claim for tenure in tenures for claim in tenure]
    violations = [
        Violation(
            f"{found.before.node} and {found.intruder.node} both reported Slave=false.",
            found[:3],
            span=found.span,
        )
        for found in _per_pair(_interleavings(tenures, claims))
    ]
    return Outcome(len(claims), violations)
