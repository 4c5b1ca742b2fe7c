"""What a timeline needs of a history, gathered in one pass: a history may be too large to hold as events."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from onemaster.core.text import READ_ERRORS, open_text
from onemaster.reports.history.masking import MASK
from onemaster.reports.history.reading import MAX_LINE_CHARACTERS, format_refusal, parse_line
from onemaster.reports.history.spelling import LATEST_MICROSECOND, MESSAGE_EVENTS, PLAUSIBLE_SECONDS

Line = dict[str, Any]

MAX_LINES = 10_000_000
MAX_MILESTONES = 2000
MAX_STORY_EVENTS = 12

_MILESTONES = frozenset(("fault", "heal", "node_start", "node_exit", "drain", "cold_restart", "store_copied"))
_RECEIPTS = frozenset(("send_ok", "ack_ok"))
_COMMON = frozenset((*MESSAGE_EVENTS, "role", "knock", "connect", "disconnect", "commit"))
_EARLIEST = PLAUSIBLE_SECONDS[0] * 10**6


@dataclass
class Activity:
    first: int = LATEST_MICROSECOND
    last: int = 0
    events: int = 0
    receipts: defaultdict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    """By node. These and all other lists are in time order."""
    roles: defaultdict[str, list[tuple[int, bool]]] = field(default_factory=lambda: defaultdict(list))
    """By node: when it reported its Slave attribute, and the value."""
    milestones: list[Line] = field(default_factory=list)
    """Faults and their ends, starts and exits, the drain, and each takeover that was awaited."""
    stalls: list[tuple[int, int]] = field(default_factory=list)
    """From when to when the machine held the harness or a node up."""
    stories: defaultdict[str, list[Line]] = field(default_factory=lambda: defaultdict(list))
    """The events of each message that was asked for."""
    gaps: list[str] = field(default_factory=list)
    """What the picture lacks."""
    given_secrets: bool = False
    """A node was started with a password."""

    def named(self, *names: str) -> list[Line]:
        return [line for line in self.milestones if line["event"] in names]


def read_activity(path: Path, ids: Collection[str]) -> Activity:
    """It takes what it can: the history of a killed run must still be drawn."""
    activity = Activity()
    try:
        with open_text(path) as text:
            _gather(_lines(text, activity.gaps), ids, activity)
    except READ_ERRORS as error:
        activity.gaps.append(
            f"The history cannot be read to its end: {getattr(error, 'strerror', 0) or error}."
        )
    activity.stalls.sort()
    for receipts in activity.receipts.values():
        receipts.sort()
    for reports in activity.roles.values():
        reports.sort()
    for lines in (activity.milestones, *activity.stories.values()):
        lines.sort(key=lambda line: line["ts"])
    if len(activity.milestones) >= MAX_MILESTONES:
        activity.gaps.append(f"Only the first {MAX_MILESTONES:,} faults, starts and exits are drawn.")
    return activity


def began(line: Line) -> int:
    """When the act began that this event is the end of."""
    start: int = line["began"] if is_moment(line.get("began")) else line["ts"]
    return min(start, int(line["ts"]))


def is_moment(value: object) -> bool:
    return type(value) is int and 0 <= value <= LATEST_MICROSECOND


def _gather(lines: Iterator[Line], ids: Collection[str], activity: Activity) -> None:
    for line in lines:
        ts, name, node = line["ts"], line["event"], line.get("node")
        activity.events += 1
        if ts < activity.first:
            activity.first = ts
        if ts > activity.last:
            activity.last = ts
        if name in MESSAGE_EVENTS:
            if name in _RECEIPTS:
                activity.receipts[node or "(no node)"].append(ts)
            if line.get("id") in ids and len(story := activity.stories[line["id"]]) < MAX_STORY_EVENTS:
                story.append(line)
        elif name == "role" and node and type(line.get("slave")) is bool:
            activity.roles[node].append((ts, line["slave"]))
        elif name == "harness_lag":
            activity.stalls.append((began(line), ts))
        elif name in _MILESTONES or (name == "expect" and line.get("replacing")):
            activity.given_secrets |= MASK in str(line.get("settings"))
            if len(activity.milestones) < MAX_MILESTONES:
                activity.milestones.append(line)


def _lines(text: TextIO, gaps: list[str]) -> Iterator[Line]:
    unreadable = 0
    for number, raw in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS), ""), start=1):
        if number > MAX_LINES or len(raw) == MAX_LINE_CHARACTERS:
            gaps.append(f"The history is drawn up to line {number:,}, where it passes a size limit.")
            break
        try:
            line = _parse(raw)
        except ValueError:
            if not raw.endswith("\n") and raw.strip():
                gaps.append("The history ends in the middle of a line, as a killed run leaves it.")
            elif raw.strip():
                unreadable += 1
            continue
        if line["event"] == "start" and (refusal := format_refusal(line.get("format"))):
            gaps.append(f"Not drawn: {refusal}")
            break
        yield line
    if unreadable:
        gaps.append(f"Unreadable lines of the history, left out of the picture: {unreadable:,}.")


def _parse(raw: str) -> Line:
    """The suite's own lines need none of the full parser's tolerance, which costs several times as much."""
    try:
        line: Line = json.loads(raw)
        if (
            type(ts := line["ts"]) is int
            and _EARLIEST <= ts <= LATEST_MICROSECOND
            and line["event"] in _COMMON
            and type(line.get("id", "")) is type(line.get("node")) is str
        ):
            return line
    except (ValueError, LookupError, TypeError, RecursionError):
        pass
    return parse_line(raw.lstrip("\ufeff").strip()).as_line()
