"""Finds the changes of master and the bursts of violations, and ties the one to the other."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from onemaster.reports.history.classes import VIOLATIONS
from onemaster.reports.history.events import MICROSECONDS

MAX_LISTED = 100
MAX_DESTINATIONS_NAMED = 10
# How far a burst may lie from a change of master and still be put beside it.
NEARBY_SECONDS = 60
_ABOVE_BACKGROUND = 3
_SURGES = VIOLATIONS | {"redelivered", "resent"}


@dataclass
class MasterChange:
    ts: int
    """The new node's first confirmation."""
    old: str
    new: str
    old_last: int
    """The old node's last confirmation before it."""
    destinations: set[str] = field(default_factory=set)

    def distance(self, first: int, last: int) -> int:
        """From a stretch of time to the gap between the two masters."""
        return max(0, min(self.old_last, self.ts) - last, first - self.ts)

    def as_json(self) -> dict[str, Any]:
        named = sorted(self.destinations)[:MAX_DESTINATIONS_NAMED]
        return {
            "ts": self.ts,
            "from": self.old,
            "to": self.new,
            "previous_ts": self.old_last,
            "destinations": named,
        }


def master_changes(rows: Iterable[Any]) -> list[MasterChange]:
    """One failover shows on each destination; those whose silences overlap are one change."""
    changes: list[MasterChange] = []
    latest: dict[tuple[str, str], MasterChange] = {}
    for row in rows:
        change = latest.get((row.old, row.node))
        if change is None or row.dest in change.destinations or row.old_last > change.ts + MICROSECONDS:
            change = latest[row.old, row.node] = MasterChange(row.ts, row.old, row.node, row.old_last)
            changes.append(change)
        change.destinations.add(row.dest)
        change.old_last = max(change.old_last, row.old_last)
    return changes


def bursts(
    by_bucket: Sequence[Any], by_bucket_and_dest: Sequence[Any], changes: Sequence[MasterChange]
) -> list[dict[str, Any]]:
    """Runs of adjacent buckets in which a class stands well above its usual count. Largest first."""
    with_traffic = {row.bucket for row in by_bucket}
    cells: defaultdict[str, dict[int, Any]] = defaultdict(dict)
    for row in by_bucket:
        if row["class"] in _SURGES:
            cells[row["class"]][row.bucket] = row
    destinations: defaultdict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    for row in by_bucket_and_dest:
        destinations[row["class"], row.bucket][row.dest] = row.messages

    found = []
    for name, rows in cells.items():
        usual = statistics.median_low(rows[b].messages if b in rows else 0 for b in with_traffic)
        # A log of a few buckets has no background to stand out from.
        floor = _ABOVE_BACKGROUND * usual if len(with_traffic) >= 10 else 0
        for run in _runs(bucket for bucket, row in rows.items() if row.messages > floor):
            first, last = rows[run[0]].first, rows[run[-1]].last
            hit = sum((destinations[name, bucket] for bucket in run), Counter())
            change = _beside(first, last, set(hit), changes)
            found.append(
                {
                    "class": name,
                    "messages": sum(rows[bucket].messages for bucket in run),
                    "first_ts": first,
                    "last_ts": last,
                    "destinations": [dest for dest, _ in hit.most_common(MAX_DESTINATIONS_NAMED)],
                    "master_change": change.as_json() if change else None,
                }
            )
    return sorted(
        found, key=lambda b: (b["class"] not in VIOLATIONS, -b["messages"], b["first_ts"], b["class"])
    )


def _runs(buckets: Iterable[int]) -> list[list[int]]:
    runs: list[list[int]] = []
    for bucket in sorted(buckets):
        if not runs or bucket > runs[-1][-1] + 1:
            runs.append([])
        runs[-1].append(bucket)
    return runs


def _beside(first: int, last: int, hit: set[str], changes: Sequence[MasterChange]) -> MasterChange | None:
    nearby = [
        change
        for change in changes
        if change.distance(first, last) <= NEARBY_SECONDS * MICROSECONDS
        and (not hit or hit & change.destinations)
    ]
    return min(nearby, key=lambda change: change.distance(first, last), default=None)
