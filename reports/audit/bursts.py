"""Finds the bursts of violations, and puts each beside its change of master."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from onemaster.reports.audit.timeline import MAX_DESTINATIONS_NAMED, NEARBY, MasterChange
from onemaster.reports.history.classes import SURPLUSES, VIOLATIONS
from onemaster.reports.history.events import MICROSECONDS

_ABOVE_BACKGROUND = 3


class _Cell(NamedTuple):
    first: int
    last: int
    messages: int
    dest: str | None
    node: str | None


def bursts(
    surges: pl.DataFrame, buckets: pl.DataFrame, bucket_seconds: int, changes: Sequence[MasterChange]
) -> list[dict[str, Any]]:
    """Messages of a class that lie close together, well above its usual count. Largest first."""
    with_traffic = set(buckets["bucket"])
    found = []
    for (name,), own in surges.partition_by("class", as_dict=True).items():
        counts = dict(buckets.filter(pl.col("class") == name).select("bucket", "messages").iter_rows())
        usual = statistics.median_low(counts.get(bucket, 0) for bucket in with_traffic)
        # A log of a few buckets has no background to stand out from.
        floor = _ABOVE_BACKGROUND * usual if len(with_traffic) >= 10 else 0
        cells = map(_Cell._make, own.select(_Cell._fields).sort(_Cell._fields).iter_rows())
        high = [cell for cell in cells if counts[cell.first // (bucket_seconds * MICROSECONDS)] > floor]
        for run in _runs(high):
            found += [_burst(name, part, change) for part, change in _by_change(name, run, changes)]
    return sorted(
        found, key=lambda b: (b["class"] not in VIOLATIONS, -b["messages"], b["first_ts"], b["class"])
    )


def _runs(cells: Sequence[_Cell]) -> list[list[_Cell]]:
    runs: list[list[_Cell]] = []
    for cell in cells:
        if not runs or cell.first - runs[-1][-1].last > NEARBY:
            runs.append([])
        runs[-1].append(cell)
    return runs


def _by_change(
    name: str, run: list[_Cell], changes: Sequence[MasterChange]
) -> Iterator[tuple[list[_Cell], MasterChange | None]]:
    """A loss belongs to the change that deposed its node, and a surplus to the one that raised its node."""
    hit = {cell.dest for cell in run}
    nearby = [
        change
        for change in changes
        if change.distance(run[0].first, run[-1].last) <= NEARBY
        and (not change.destinations or None in hit or hit & change.destinations)
    ]
    if not nearby:
        yield run, None
        return

    def rank(cell: _Cell, change: MasterChange) -> tuple[bool, bool, int]:
        if name in SURPLUSES:
            fits = change.new == cell.node, change.old_last <= cell.last
        else:
            fits = change.old == cell.node, cell.first < change.ts
        return not fits[0], not fits[1], change.distance(cell.first, cell.last)

    parts = defaultdict(list)
    for cell in run:
        parts[min(range(len(nearby)), key=lambda at: rank(cell, nearby[at]))].append(cell)
    yield from ((cells, nearby[at]) for at, cells in parts.items())


def _burst(name: str, cells: Sequence[_Cell], change: MasterChange | None) -> dict[str, Any]:
    hit: Counter[str | None] = Counter()
    for cell in cells:
        hit[cell.dest] += cell.messages
    return {
        "class": name,
        "messages": hit.total(),
        "first_ts": cells[0].first,
        "last_ts": max(cell.last for cell in cells),
        "destinations": [dest for dest, _ in hit.most_common(MAX_DESTINATIONS_NAMED) if dest],
        "master_change": change.as_json() if change else None,
    }
