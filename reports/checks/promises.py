"""What a scenario said must happen, or not happen, in a stretch of time: its `expect` events."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from onemaster.reports.checks.check import Check, Outcome, Violation, seconds
from onemaster.reports.checks.evidence import Evidence, began
from onemaster.reports.history.events import Event

_SHAPE: dict[str, type] = {"check": str, "nodes": list, "since": int, "until": int}
_EXTRA_SHAPES: dict[str, dict[str, type]] = {
    "keeps_role": {"ordeal_end": int, "margin": int},
    "role_reported": {"slave": bool},
    "names_unsafe_settings": {"settings": list},
}


class Doubt(str):
    """Why a promise can be neither confirmed nor refuted."""


@dataclass(frozen=True)
class Promise:
    event: Event
    nodes: tuple[str, ...]
    since: int
    until: int

    @property
    def who(self) -> str:
        return " or ".join(self.nodes)

    @property
    def allowed(self) -> str:
        return seconds(self.until - self.since)

    @property
    def cause(self) -> str:
        return str(self.event.extra.get("cause", "the wait began"))

    def begun_since(self, events: Iterable[Event]) -> list[Event]:
        """Its nodes' answers to what began after `since`. A late answer to an earlier request is none."""
        return [event for event in events if event.node in self.nodes and began(event) >= self.since]

    def inside(self, events: Iterable[Event]) -> list[Event]:
        return [event for event in self.begun_since(events) if event.ts <= self.until]

    def broken(self, message: str, *witness: Event) -> Violation:
        return Violation(
            message, sorted([self.event, *witness], key=lambda e: e.ts), span=(self.since, self.until)
        )

    def missed_by_lag(self, evidence: Evidence, happened: Event | None) -> Doubt | None:
        """A deadline says nothing of the broker if the machine was overloaded for all of the excess.

        The excess ends when it happened, or else when the scenario stopped waiting and took its next step.
        """
        steps = (each.ts for name in ("fault", "drain") for each in evidence.named(name))
        last = happened or evidence.events[-1]
        end = min((moment for moment in (*steps, last.ts) if moment > self.until), default=self.until)
        lag = evidence.lag_within(self.since, end)
        return machine_stalled(lag) if lag and lag >= end - self.until else None


def machine_stalled(lag: int) -> Doubt:
    return Doubt(
        f"the machine was overloaded for {seconds(lag)}, so timing cannot be judged; try --time-scale=2"
    )


def promises_of(evidence: Evidence, name: str) -> list[Promise]:
    if not evidence.from_suite:
        return []
    return [
        Promise(event, tuple(event.extra["nodes"]), event.extra["since"], event.extra["until"])
        for event in evidence.named("expect")
        if event.extra.get("check") == name and is_well_formed(event)
    ]


def is_well_formed(event: Event) -> bool:
    """Whether an `expect` event has all that its check reads. An edited history may not."""
    shape = _SHAPE | _EXTRA_SHAPES.get(str(event.extra.get("check")), {})
    values = {name: event.extra.get(name) for name in shape}
    lists = (value for value in values.values() if isinstance(value, list))
    return all(type(values[name]) is kind for name, kind in shape.items()) and all(
        isinstance(item, str) for each in lists for item in each
    )


def promise_check(
    guarantee: str,
) -> Callable[[Callable[[Evidence, Promise], Violation | Doubt | None]], Check]:
    """Make a check of a function that judges one promise."""

    def make(judge_one: Callable[[Evidence, Promise], Violation | Doubt | None]) -> Check:
        def examine(evidence: Evidence) -> Outcome:
            results = [judge_one(evidence, each) for each in promises_of(evidence, judge_one.__name__)]
            return Outcome(
                len(results),
                [result for result in results if isinstance(result, Violation)],
                [result for result in results if isinstance(result, Doubt)],
            )

        return Check(judge_one.__name__, guarantee, examine)

    return make
