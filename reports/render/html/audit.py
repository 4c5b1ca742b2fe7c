"""Reads an audit's `summary.json`, and lays its timeline out."""

import math
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from onemaster.reports.history.classes import CLASSES, VIOLATIONS
from onemaster.reports.history.events import MICROSECONDS
from onemaster.reports.history.masking import shown
from onemaster.reports.render.html.axis import Axis, Extent, Tick, clipped, label_at, label_rows
from onemaster.reports.verdicts.folders import read_document
from onemaster.reports.verdicts.shapes import (
    MOMENT,
    OBJECT,
    TEXT,
    WHOLE,
    Shape,
    list_of,
    one_of,
    table_of,
    take,
)

AUDIT_FILE = "summary.json"
AUDIT_FORMAT = 1

_ROW_HEIGHT = 52
_BAR_HEIGHT = 36
_MOST_ITEMS = 1000
_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_COUNTS = table_of(WHOLE)
_CHANGE = {"ts": MOMENT, "from": TEXT, "to": TEXT, "previous_ts": MOMENT}
_EVENT = {"ts": MOMENT, "event": TEXT}, {"node": TEXT, "count": WHOLE, "last_ts": MOMENT}
# The required and the optional fields of each list's items.
_LISTS: dict[str, tuple[dict[str, Shape], dict[str, Shape]]] = {
    "sources": (
        {"name": TEXT, "sends": WHOLE, "reads": WHOLE, "passed_over": WHOLE},
        {"first_ts": MOMENT, "last_ts": MOMENT},
    ),
    "destinations": ({"counts": _COUNTS}, {"dest": TEXT}),
    "nodes": ({"counts": _COUNTS}, {"node": TEXT}),
    "buckets": ({"ts": MOMENT, "counts": _COUNTS}, {}),
    "master_changes": (_CHANGE, {"destinations": list_of(TEXT)}),
    "bursts": (
        {"class": TEXT, "messages": WHOLE, "first_ts": MOMENT, "last_ts": MOMENT},
        {"destinations": list_of(TEXT), "master_change": OBJECT},
    ),
    "samples": (
        {"class": TEXT, "dest": TEXT, "id": TEXT},
        {"ts": MOMENT, "sub": TEXT, "events": list_of(OBJECT)},
    ),
    "unreadable_files": ({"lines": WHOLE}, {"file": TEXT, "reason": TEXT, "example": TEXT}),
}
_SUMMARY = {"verdict": one_of("pass", "fail", "inconclusive"), "events": WHOLE, "counts": _COUNTS}
_SUMMARY_EXTRAS = {
    "reason": TEXT,
    "unreadable": WHOLE,
    "notes": list_of(TEXT),
    "truncated": list_of(TEXT),
    "inputs": _COUNTS,
    "first_ts": MOMENT,
    "last_ts": MOMENT,
    "bucket_seconds": WHOLE,
    **dict.fromkeys(_LISTS, list_of(OBJECT)),
}


class Bar(NamedTuple):
    extent: Extent
    height: int
    words: str
    labelled: int | None
    """Its count, if it is the row's tallest."""


class ClassRow(NamedTuple):
    name: str
    violation: bool
    total: int
    y: int
    bars: list[Bar]


class Handover(NamedTuple):
    extent: Extent
    label: str
    label_x: float
    label_y: int | None
    words: str


class Chart(NamedTuple):
    top: int
    bottom: int
    ticks: list[Tick]
    rows: list[ClassRow]
    handovers: list[Handover]


def read_audit(folder: Path) -> dict[str, Any]:
    return checked_summary(read_document(folder, AUDIT_FILE, AUDIT_FORMAT), str(folder / AUDIT_FILE))


def checked_summary(stored: Mapping[str, Any], place: str) -> dict[str, Any]:
    """With every field that the page uses, be it None or empty."""

    def filled(item: Mapping[str, Any], at: str, *fields: Mapping[str, Shape]) -> dict[str, Any]:
        return dict.fromkeys(fields[1]) | take(item, at, *fields)

    summary = filled(stored, place, _SUMMARY, _SUMMARY_EXTRAS)
    for name, fields in _LISTS.items():
        items = enumerate((summary[name] or [])[:_MOST_ITEMS], 1)
        summary[name] = [filled(item, f"{place}: {name}, item {number}", *fields) for number, item in items]
    for burst in (each for each in summary["bursts"] if each["master_change"]):
        burst["master_change"] = take(burst["master_change"], f"{place}: a burst's change", _CHANGE, {})
    for sample in summary["samples"]:
        sample["events"] = [
            filled(each, f"{place}: a sample's event", *_EVENT) for each in sample["events"] or ()
        ]
    return summary


def moment(ts: int) -> str:
    return f"{_EPOCH + timedelta(microseconds=ts):%Y-%m-%d %H:%M:%S.%f}"[:-3]


def chart(summary: Mapping[str, Any]) -> Chart | None:
    """A row for each class, each to a scale of its own: ten lost messages must show beside a million."""
    if not (buckets := summary["buckets"]):
        return None
    pitch = min(summary["bucket_seconds"] or 1, 10**9) * MICROSECONDS
    axis = Axis(min(each["ts"] for each in buckets), max(each["ts"] for each in buckets) + pitch)
    changes = sorted(summary["master_changes"], key=lambda change: change["ts"])
    labels = [f"{clipped(shown(each['from']), 20)} → {clipped(shown(each['to']), 20)}" for each in changes]
    places = [label_at(axis.x(each["ts"]) + 3, label) for each, label in zip(changes, labels, strict=True)]
    label_row = label_rows(places, 3)
    top = 10 + 17 * (max((row for row in label_row if row is not None), default=-1) + 1)
    handovers = [
        Handover(
            axis.extent(min(change["previous_ts"], change["ts"]), change["ts"], least=2),
            label,
            place.x,
            None if row is None else top - 6 - 17 * row,
            f"{label} at {moment(change['ts'])}",
        )
        for change, label, place, row in zip(changes, labels, places, label_row, strict=True)
    ]
    rows: list[ClassRow] = []
    for name in CLASSES:
        if counted := [(each["ts"], count) for each in buckets if (count := each["counts"].get(name))]:
            peak_at, peak = max(counted, key=lambda pair: pair[1])
            bars = [
                Bar(
                    axis.extent(ts, ts + pitch, least=2),
                    max(4, round(_BAR_HEIGHT * count / peak)),
                    f"{count:,} {name} from {moment(ts)}",
                    count if ts == peak_at else None,
                )
                for ts, count in counted
            ]
            total = summary["counts"].get(name, 0)
            rows.append(ClassRow(name, name in VIOLATIONS, total, top + _ROW_HEIGHT * (len(rows) + 1), bars))
    return Chart(top, top + _ROW_HEIGHT * len(rows), _clock_ticks(axis), rows, handovers)


def _clock_ticks(axis: Axis) -> list[Tick]:
    least = axis.length / MICROSECONDS / 9
    seconds = next((each for each in _TICK_SECONDS if each >= least), math.ceil(least / 86400) * 86400)
    step = seconds * MICROSECONDS
    days = axis.length > 86400 * MICROSECONDS
    part = slice(0, 10) if seconds >= 86400 else slice(5, 16) if days else slice(11, 19)
    return [
        Tick(axis.x(ts), moment(ts)[part]) for ts in range(-(-axis.since // step) * step, axis.until, step)
    ]
