"""Turns moments into positions across a picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from onemaster.reports.history.events import MICROSECONDS

WIDTH = 1100
LEFT = 104
RIGHT = WIDTH - 20
CHARACTER_WIDTH = 6.8
"""Generous, at the pictures' font size: the page cannot measure text."""

_MOST_TICKS = 12


class Tick(NamedTuple):
    x: float
    label: str


class Extent(NamedTuple):
    x: float
    width: float

    @property
    def end(self) -> float:
        return round(self.x + self.width, 1)

    @property
    def middle(self) -> float:
        return round(self.x + self.width / 2, 1)

    def holds(self, label: str) -> bool:
        return self.width >= text_width(label)


@dataclass(frozen=True)
class Axis:
    since: int
    until: int

    @property
    def length(self) -> int:
        return max(1, self.until - self.since)

    def shows(self, since: int, until: int | None = None) -> bool:
        return since <= self.until and (since if until is None else until) >= self.since

    def x(self, ts: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * min(1, max(0, (ts - self.since) / self.length)), 1)

    def extent(self, since: int, until: int, least: float = 0) -> Extent:
        return Extent(self.x(since), max(least, round(self.x(until) - self.x(since), 1)))

    def second_ticks(self, origin: int) -> list[Tick]:
        """At round numbers of seconds after `origin`."""
        magnitude = 10 ** max(0, math.floor(math.log10(self.length / _MOST_TICKS)))
        step = next(
            magnitude * each for each in (1, 2, 5, 10) if magnitude * each * _MOST_TICKS >= self.length
        )
        first = origin + -((origin - self.since) // step) * step
        return [
            Tick(self.x(ts), f"{(ts - origin) / MICROSECONDS:.10g} s")
            for ts in range(first, self.until + 1, step)
        ]


def text_width(label: str) -> float:
    return len(label) * CHARACTER_WIDTH + 8


def clipped(label: str, characters: int) -> str:
    return label if len(label) <= characters else label[: characters - 1] + "…"


def label_rows(wanted: Sequence[Extent], most: int) -> list[int | None]:
    """The first row in which each fits, from left to right; None where there is no room."""
    ends = [-math.inf] * most
    rows = []
    for extent in wanted:
        row = next((row for row, end in enumerate(ends) if end <= extent.x), None)
        if row is not None:
            ends[row] = extent.end
        rows.append(row)
    return rows


def label_at(x: float, label: str) -> Extent:
    """Beginning at `x`, unless it would then run off the picture."""
    return Extent(round(min(x, WIDTH - text_width(label)), 1), text_width(label))
