"""What a history's `start`, `end` and subscription events say about how much of the story it tells."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from onemaster.reports.history.events import Event


@dataclass(frozen=True)
class Coverage:
    started: bool = False
    """The destination was empty when the log began."""
    drained: bool = False
    """It was read to its end before the log ended."""
    client_acks: bool = False
    """Its consumers record their acks, even if the log shows none."""

    def __or__(self, other: "Coverage") -> "Coverage":
        return Coverage(
            self.started or other.started,
            self.drained or other.drained,
            self.client_acks or other.client_acks,
        )


class Scopes:
    """A `start` or `end` covers the destinations that contain its `scope`; with none, all of them."""

    def __init__(self, events: Iterable[Event], *, drained: bool) -> None:
        self.by_scope: defaultdict[str, Coverage] = defaultdict(Coverage)
        self.by_scope[""] = Coverage(started=drained, drained=drained)
        for event in events:
            if event.event == "start":
                said = Coverage(started=True, client_acks=event.extra.get("acks") == "client")
            elif event.event == "end":
                said = Coverage(drained=event.extra.get("drained") is True)
            else:
                continue
            self.by_scope[str(event.extra.get("scope") or "")] |= said

    def covering(self, dest: str) -> Coverage:
        # Only the longest match counts: the drain of `run-1` says nothing of `run-10`.
        matching = [scope for scope in self.by_scope if scope in dest]
        longest = max(map(len, matching))
        coverage = self.by_scope[""]
        for scope in matching:
            if len(scope) == longest:
                coverage |= self.by_scope[scope]
        return coverage


class Term(NamedTuple):
    """One life of a durable subscription. It is owed what was sent after `began` and before `ended`."""

    sub: str
    began: int
    ended: int | None

    def is_owed(self, sent: int) -> bool:
        return self.began < sent and (self.ended is None or sent < self.ended)


def subscription_terms(
    events: Iterable[Event], first_messages: Mapping[tuple[str, str], int | None], scopes: Scopes
) -> dict[str, list[Term]]:
    """By destination. Subscribing again to a live subscription, as after a failover, changes nothing.

    `first_messages` has, for each `(dest, sub)` with reads, when the oldest message that it read was sent.
    One with no `subscribe_ok` is owed what was sent from then on; in a whole log, everything.
    """
    changes = [
        (event.ts, event.event, event.dest, event.sub)
        for event in events
        if event.event in ("subscribe_ok", "unsubscribe") and event.dest and event.sub
    ]
    declared = {(dest, sub) for _, name, dest, sub in changes if name == "subscribe_ok"}
    for (dest, sub), sent in first_messages.items():
        coverage = scopes.covering(dest)
        owed_from = 0 if coverage.started and coverage.drained else sent
        if (dest, sub) not in declared and owed_from is not None:
            changes.append((owed_from - 1, "subscribe_ok", dest, sub))
    changes.sort()
    terms: dict[str, list[Term]] = {dest: [] for _, _, dest, _ in changes}
    live: dict[tuple[str, str], int] = {}
    for ts, name, dest, sub in changes:
        if name == "subscribe_ok":
            live.setdefault((dest, sub), ts)
        elif (dest, sub) in live:
            terms[dest].append(Term(sub, live.pop((dest, sub)), ts))
    for (dest, sub), began in live.items():
        terms[dest].append(Term(sub, began, None))
    return terms
