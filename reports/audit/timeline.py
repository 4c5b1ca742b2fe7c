"""Finds the changes of master: from the confirming nodes, from clients' reconnections, or as given."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, NamedTuple

import polars as pl

from onemaster.reports.history.events import MICROSECONDS

MAX_DESTINATIONS_NAMED = 10
NEARBY = 60 * MICROSECONDS
UNKNOWN_NODE = "?"
_HABITUAL_RETURNS = 4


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


@dataclass
class _Run:
    node: str
    first: int
    last: int
    sends: int

    @property
    def length(self) -> int:
        return self.last - self.first


class _Absence(NamedTuple):
    length: int
    others: int
    """How many sends other nodes confirmed meanwhile."""
    after_silence: bool


class Timeline(NamedTuple):
    changes: list[MasterChange]
    both_active: list[str]


def timeline(
    spells: pl.DataFrame, connects: pl.DataFrame, given: Iterable[int], ahead: Mapping[int, int]
) -> Timeline:
    """`ahead` has the error of each log's clock."""
    shift = pl.col("log").replace_strict(ahead, default=0, return_dtype=pl.Int64) if ahead else 0
    spells = spells.with_columns(pl.col("first", "last") - shift)
    named = spells.drop_nulls("node")
    found, both_active = [], set()
    for dest, runs in _runs(named).items():
        changes, beside_others = _changes(dest, _tenures(runs))
        found += changes
        both_active |= beside_others
    changes = _across_destinations(found)
    if named["node"].n_unique() < 2 or spells["node"].has_nulls():
        changes += [each for each in _reconnections(connects, spells) if not _is_known(each.ts, changes)]
    given = [ts for ts in set(given) if not _is_known(ts, changes)]
    changes += [MasterChange(ts, UNKNOWN_NODE, UNKNOWN_NODE, ts) for ts in given]
    return Timeline(sorted(changes, key=lambda change: change.ts), sorted(both_active))


def _is_known(ts: int, changes: Iterable[MasterChange]) -> bool:
    return any(change.distance(ts, ts) <= NEARBY / 4 for change in changes)


def _runs(spells: pl.DataFrame) -> dict[str, list[_Run]]:
    shared = spells.filter(pl.col("node").n_unique().over("dest") > 1).sort("dest", "first", "node")
    joined = shared.group_by("dest", "node", run=pl.struct("dest", "node").rle_id(), maintain_order=True).agg(
        pl.col("first").min(), pl.col("last").max(), pl.col("sends").sum()
    )
    runs = defaultdict(list)
    for dest, *run in joined.drop("run").iter_rows():
        runs[dest].append(_Run(*run))
    return runs


def _tenures(runs: Sequence[_Run]) -> list[_Run]:
    """A node that keeps coming back after a few sends or seconds never left: both nodes are active."""
    sent = [0, *accumulate(run.sends for run in runs)]
    absences: dict[int, _Absence] = {}
    latest: dict[str, tuple[int, int]] = {}
    for at, run in enumerate(runs):
        before, last = latest.get(run.node, (None, run.last))
        if before is not None:
            silence = _fell_silent(runs[before], runs[before + 1])
            absences[at] = _Absence(run.first - last, sent[at] - sent[before + 1], silence)
        latest[run.node] = at, max(last, run.last)
    brief = sum(
        not gone.after_silence and (gone.length <= NEARBY or gone.others <= 3) for gone in absences.values()
    )
    lengths = defaultdict(list)
    for at, gone in absences.items():
        lengths[runs[at].node].append(gone.length)
    patience = {node: max(NEARBY, 20 * statistics.median_low(own)) for node, own in lengths.items()}

    def stayed(node: str, gone: _Absence) -> bool:
        late_receipt = gone.length <= MICROSECONDS or (gone.others <= 2 and gone.length <= NEARBY / 4)
        return late_receipt or (
            brief >= _HABITUAL_RETURNS and not gone.after_silence and gone.length <= patience[node]
        )

    tenures: list[_Run] = []
    current: dict[str, _Run] = {}
    for at, run in enumerate(runs):
        if at in absences and stayed(run.node, absences[at]):
            current[run.node].last = max(current[run.node].last, run.last)
        else:
            current[run.node] = replace(run)
            tenures.append(current[run.node])
    return tenures


def _fell_silent(run: _Run, following: _Run) -> bool:
    """Steady traffic stopped for a while, as it does while a standby takes over."""
    steady = all(each.sends >= 5 and each.length >= MICROSECONDS for each in (run, following))
    return steady and following.first - run.last > 5 * run.length / run.sends


def _changes(dest: str, tenures: Sequence[_Run]) -> tuple[list[MasterChange], set[str]]:
    """Clocks that differ a little make two tenures overlap a little."""
    changes, both_active = [], set()
    open_ended: dict[str, _Run] = {}
    for new in tenures:
        others = [old for old in open_ended.values() if old.node != new.node]
        ended = [old for old in others if old.last - new.first <= min(NEARBY, old.length / 4, new.length / 4)]
        if old := max(ended, key=lambda run: run.last, default=None):
            changes.append(MasterChange(new.first, old.node, new.node, min(old.last, new.first), {dest}))
            del open_ended[old.node]
        both_active |= {node for old in others if old not in ended for node in (old.node, new.node)}
        open_ended[new.node] = new
    return changes, both_active


def _across_destinations(found: Iterable[MasterChange]) -> list[MasterChange]:
    """One failover shows on each destination; those whose silences overlap are one change."""
    changes: list[MasterChange] = []
    latest: dict[tuple[str, str], MasterChange] = {}
    for seen in sorted(found, key=lambda change: (change.ts, *change.destinations)):
        change = latest.get((seen.old, seen.new))
        if not change or seen.destinations <= change.destinations or seen.old_last > change.ts + NEARBY / 12:
            change = latest[seen.old, seen.new] = seen
            changes.append(change)
        change.destinations |= seen.destinations
        change.old_last = min(change.ts, max(change.old_last, seen.old_last))
    return changes


def _reconnections(connects: pl.DataFrame, spells: pl.DataFrame) -> Iterator[MasterChange]:
    """Clients that go to one node within a minute of each other tell of one change."""
    nodes: dict[int, str] = {}
    change, told = None, set()
    confirmed = spells["last"].sort()
    for ts, node, again, log in connects.select("ts", "node", "again", "log").iter_rows():
        old, new = nodes.get(log, UNKNOWN_NODE), node or UNKNOWN_NODE
        nodes[log] = new
        if not again and old in (UNKNOWN_NODE, new):
            continue
        if change and change.new == new and ts - change.ts <= NEARBY and (log not in told or old == new):
            change.old = old if change.old == UNKNOWN_NODE else change.old
            told.add(log)
            continue
        earlier = confirmed.search_sorted(ts)
        silent_since = max(confirmed[earlier - 1], ts - 5 * NEARBY) if earlier else ts
        change, told = MasterChange(ts, old, new, silent_since), {log}
        yield change
