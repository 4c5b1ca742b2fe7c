"""What a check is, and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.history.events import MICROSECONDS, Event

MAX_IDS = 1000


@dataclass(frozen=True)
class Violation:
    message: str
    witness: Sequence[Event]
    """The fewest events that show it."""
    ids: Sequence[str] = ()
    """Every message that it touches."""
    span: tuple[int, int] | None = None
    """When it is known to have lasted."""


@dataclass
class Outcome:
    examined: int
    """How many things could have shown a violation. A claim with none is not proven."""
    violations: list[Violation] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Check:
    name: str
    guarantee: str
    examine: Callable[[Evidence], Outcome]
    only_when_claimed: bool = False
    only_where_guaranteed: bool = False
    """It is a promise of some topologies. On the others it is never applied, whatever a scenario claims."""


@dataclass(frozen=True)
class Finding:
    check: Check
    violation: Violation

    def as_json(self) -> dict[str, Any]:
        violation = self.violation
        found = {
            "check": self.check.name,
            "guarantee": self.check.guarantee,
            "message": violation.message,
            "witness": [event.as_line() for event in violation.witness],
        }
        extent: dict[str, Any] = {}
        if violation.ids:
            extent |= {"ids": list(violation.ids[:MAX_IDS]), "total": len(violation.ids)}
        if violation.span:
            extent["span"] = list(violation.span)
        return found | extent


def check(
    guarantee: str,
    *,
    name: str | None = None,
    only_when_claimed: bool = False,
    only_where_guaranteed: bool = False,
) -> Callable[[Callable[[Evidence], Outcome]], Check]:
    return lambda examine: Check(
        name or examine.__name__, guarantee, examine, only_when_claimed, only_where_guaranteed
    )


def seconds(microseconds: int) -> str:
    return f"{microseconds / MICROSECONDS:.2f} s"
