"""Lays a scenario's timeline out. The picture's width bounds its size, however long the history."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple

from onemaster.reports.history.events import MICROSECONDS
from onemaster.reports.history.masking import shown
from onemaster.reports.history.wording import describe_event
from onemaster.reports.render.html import episodes
from onemaster.reports.render.html.activity import Activity, Line, began
from onemaster.reports.render.html.axis import LEFT, RIGHT, Axis, Extent, Tick, clipped, label_at, label_rows
from onemaster.reports.render.html.episodes import Casualty

MAX_LANES = 12
MAX_BANDS = 100

_LANE_HEIGHT = 74
_ROW_HEIGHT = 17
_MARK_ROW_HEIGHT = 26
_BAR_PITCH = 4
_BAR_HEIGHT = 28
_MARK_PITCH = 44
_PIN_PITCH = 18
_MOST_LABEL_ROWS = 3
_PHASES = {"drain": "drain", "cold_restart": "cold restart"}
_OVERLAPS = {"single_master": "two masters", "single_claim": "two claim the role"}


class Stretch(NamedTuple):
    extent: Extent
    words: str


class Pin(NamedTuple):
    """An event of the witness."""

    x: float
    number: int
    words: str


class Lane(NamedTuple):
    node: str
    label: str
    y: int
    receipts: int
    bars: str
    """An SVG path, about the lane's base line."""
    spells: list[Stretch]
    takeovers: list[Stretch]
    reaches: list[Stretch]
    """Whom it could reach, while a partition touched it."""
    pins: list[Pin]


class Band(NamedTuple):
    """A fault, a time with two masters, a phase or a deadline."""

    kind: str
    extent: Extent
    label: str
    words: str
    node: str | None = None


class PlacedBand(NamedTuple):
    band: Band
    y: int
    height: int
    label_x: float
    label_y: int | None


class Mark(NamedTuple):
    """Messages that came to the same harm at about the same time."""

    x: float
    casualties: list[Casualty]


class MarkRow(NamedTuple):
    harm: str
    y: int
    marks: list[Mark]


@dataclass(frozen=True)
class Timeline:
    top: int
    lanes_end: int
    bottom: int
    ticks: list[Tick]
    lanes: list[Lane]
    bands: list[PlacedBand]
    mark_rows: list[MarkRow]
    stalls: list[Extent]
    lanes_left_out: int


def lay_out(activity: Activity, findings: Sequence[dict[str, Any]], axis: Axis) -> Timeline:
    """The witness of the first finding is pinned on it."""
    witness = findings[0]["witness"] if findings else []
    bands = sorted(_bands(activity, findings, axis), key=lambda band: band.extent.x)
    # If there is not room for every label, the violation's goes first.
    labels = [label_at(band.extent.x + 3, band.label) for band in bands]
    overlaps = [index for index, band in enumerate(bands) if band.kind in ("overlap", "deadline")]
    others = [index for index in range(len(bands)) if index not in overlaps]
    rows: dict[int, int] = {}
    for indices in (others, overlaps):
        taken = max(rows.values(), default=-1) + 1
        fitted = label_rows([labels[index] for index in indices], _MOST_LABEL_ROWS)
        rows |= {index: taken + row for index, row in zip(indices, fitted, strict=True) if row is not None}
    top = 10 + _ROW_HEIGHT * (max(rows.values(), default=-1) + 1)

    names = episodes.nodes(activity)
    lane_tops = {node: top + index * _LANE_HEIGHT for index, node in enumerate(names[:MAX_LANES])}
    lanes_end = top + _LANE_HEIGHT * max(1, len(lane_tops))
    placed = [
        PlacedBand(
            band,
            lane_tops.get(band.node or "", top),
            _LANE_HEIGHT if band.node in lane_tops else lanes_end - top,
            labels[index].x,
            top - 6 - _ROW_HEIGHT * rows[index] if index in rows else None,
        )
        for index, band in enumerate(bands)
    ]
    mark_rows = [
        MarkRow(harm, lanes_end + index * _MARK_ROW_HEIGHT + _MARK_ROW_HEIGHT // 2, marks)
        for index, (harm, marks) in enumerate(_marks(episodes.casualties(activity, findings), axis).items())
    ]
    return Timeline(
        top,
        lanes_end,
        lanes_end + len(mark_rows) * _MARK_ROW_HEIGHT,
        axis.second_ticks(activity.first),
        [_lane(activity, node, y, witness, axis) for node, y in lane_tops.items()],
        placed,
        mark_rows,
        _stalls(activity, axis),
        len(names) - len(lane_tops),
    )


def whole(activity: Activity) -> Axis:
    """From the first node's start: a database may take seconds to come up before it."""
    starts = [line["ts"] for line in activity.named("node_start")[:1]]
    receipts = [own[0] for own in activity.receipts.values()]
    since = min(*starts, *receipts, activity.last) if starts else activity.first
    return Axis(max(activity.first, since - (activity.last - since) // 50), activity.last)


def close_up(activity: Activity, findings: Sequence[dict[str, Any]]) -> Axis | None:
    """Around the first witness, if the whole picture crowds it."""
    moments = [line["ts"] for line in findings[0]["witness"]] if findings else []
    if len(moments) < 2 or 3 * (length := max(moments) - min(moments)) > activity.last - activity.first:
        return None
    margin = max(length // 4, 20_000)
    return Axis(max(activity.first, min(moments) - margin), min(activity.last, max(moments) + margin))


def seconds(microseconds: int) -> str:
    return f"{microseconds / MICROSECONDS:.{2 if microseconds >= 100_000 else 3}f} s"


def _bands(activity: Activity, findings: Sequence[dict[str, Any]], axis: Axis) -> Iterator[Band]:
    def at(ts: int) -> str:
        return f"{(ts - activity.first) / MICROSECONDS:.3f} s"

    for fault in [each for each in episodes.faults(activity) if axis.shows(each.since, each.until)][
        :MAX_BANDS
    ]:
        lasting = f"from {at(fault.since)} to {at(fault.until)}" if fault.healed else f"at {at(fault.since)}"
        extent = axis.extent(fault.since, fault.until, least=2)
        yield Band("fault", extent, clipped(shown(fault.kind), 28), f"{fault.words}, {lasting}", fault.node)
    for line in [each for each in activity.named(*_PHASES) if axis.shows(began(each))][:MAX_BANDS]:
        label = _PHASES[line["event"]]
        yield Band("phase", Extent(axis.x(began(line)), 0), label, f"{label} at {at(began(line))}")
    for finding in findings[:MAX_BANDS]:
        # A broken promise has a span too, but that is its deadline, which its witness draws.
        if finding["check"] in _OVERLAPS and (span := finding.get("span")) and axis.shows(*span):
            label = f"{_OVERLAPS[finding['check']]} for about {seconds(span[1] - span[0])}"
            words = f"{label}, from {at(span[0])} to {at(span[1])}"
            yield Band("overlap", axis.extent(span[0], span[1], least=3), label, words)
        for line in finding["witness"]:
            if line["event"] == "expect" and axis.shows(line["since"], line["until"]):
                label = clipped(shown(f"{line['check']} was due here"), 40)
                words = describe_event(line, activity.first).strip()
                yield Band("deadline", axis.extent(line["since"], line["until"], least=3), label, words)


def _lane(activity: Activity, node: str, y: int, witness: Sequence[Line], axis: Axis) -> Lane:
    receipts = activity.receipts.get(node, [])
    spells: list[Stretch] = []
    for spell in (each for each in episodes.spells(activity, node) if axis.shows(each.since, each.until)):
        extent = axis.extent(spell.since, spell.until, least=1)
        if not spells or extent.end >= spells[-1].extent.end + 1:
            spells.append(Stretch(extent, spell.role))
    takeovers = [
        Stretch(axis.extent(each.since, each.until), f"takeover {seconds(each.until - each.since)}")
        for each in episodes.takeovers(activity)
        if each.node == node and axis.shows(each.since, each.until)
    ]
    reaches = [
        Stretch(axis.extent(each.since, each.until, least=2), shown(each.words))
        for each in islice(episodes.reaches(activity, node), MAX_BANDS)
        if axis.shows(each.since, each.until)
    ]
    pins = _pins(witness, node, activity.first, axis)
    label = clipped(shown(node), 12)
    return Lane(
        node, label, y, len(receipts), _bars(receipts, axis), spells, takeovers[:MAX_BANDS], reaches, pins
    )


def _pins(witness: Sequence[Line], node: str, origin: int, axis: Axis) -> list[Pin]:
    """Moved apart, since events a millisecond from each other would hide each other."""
    numbered = sorted(enumerate(witness[:MAX_BANDS], 1), key=lambda pair: pair[1]["ts"])
    own = [(number, line) for number, line in numbered if line.get("node") == node and axis.shows(line["ts"])]
    pins: list[Pin] = []
    for number, line in own:
        earliest = pins[-1].x + _PIN_PITCH if pins else LEFT
        latest = RIGHT - _PIN_PITCH * (len(own) - len(pins) - 1)
        x = max(earliest, min(axis.x(line["ts"]), latest))
        pins.append(Pin(x, number, describe_event(line, origin).strip()))
    return pins


def _stalls(activity: Activity, axis: Axis) -> list[Extent]:
    joined: list[Extent] = []
    for extent in (axis.extent(*stall, least=2) for stall in activity.stalls if axis.shows(*stall)):
        if joined and extent.x <= joined[-1].end:
            joined[-1] = Extent(joined[-1].x, round(max(extent.end, joined[-1].end) - joined[-1].x, 1))
        else:
            joined.append(extent)
    return joined


def _bars(receipts: Sequence[int], axis: Axis) -> str:
    """On a logarithmic scale, so that one stray receipt shows beside a thousand."""
    slots = (RIGHT - LEFT) // _BAR_PITCH
    edges = [
        bisect_left(receipts, axis.since + (axis.length + 1) * slot // slots) for slot in range(slots + 1)
    ]
    heights = {slot: round(7 + 3 * math.log2(b - a)) for slot, (a, b) in enumerate(pairwise(edges)) if b > a}
    first = LEFT + _BAR_PITCH // 2
    return "".join(
        f"M{first + slot * _BAR_PITCH} 0v-{min(_BAR_HEIGHT, tall)}" for slot, tall in heights.items()
    )


def _marks(casualties: Sequence[Casualty], axis: Axis) -> dict[str, list[Mark]]:
    rows: defaultdict[str, list[Mark]] = defaultdict(list)
    for casualty in (each for each in casualties if axis.shows(each.ts)):
        marks, x = rows[casualty.harm], axis.x(casualty.ts)
        if not marks or x - marks[-1].x >= _MARK_PITCH:
            marks.append(Mark(x, []))
        marks[-1].casualties.append(casualty)
    return dict(list(rows.items())[:MAX_LANES])
