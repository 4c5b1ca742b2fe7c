"""A summary as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from onemaster.reports.history.classes import VIOLATIONS

_ROWS = 8
_SAMPLES_PER_CLASS = 2
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def render(summary: Mapping[str, Any]) -> str:
    suspected = " (suspects: see the notes)" if summary["suspects"] and summary["verdict"] == "fail" else ""
    reason = f": {summary['reason']}" if summary["reason"] else ""
    read = ", ".join(f"{count:,} {name}" for name, count in summary["inputs"].items())
    lines = [f"{summary['events']:,} events; files read: {read}"]
    if summary["first_ts"] is not None:
        lines.append(f"from {_moment(summary['first_ts'])} to {_moment(summary['last_ts'])} UTC")
    sections = {
        "Messages": [
            f"{count:>12,}  {name}{'  (violation)' * (name in VIOLATIONS)}"
            for name, count in summary["counts"].items()
        ],
        "Violations by destination": _violations(summary["destinations"], "dest"),
        "Violations by node": _violations(summary["nodes"], "node"),
        "Changes of master": _first([_change(change) for change in summary["master_changes"]]),
        "Bursts": _first([_burst(burst) for burst in summary["bursts"]]),
        "Samples": list(_samples(summary["samples"])),
        "Unreadable lines": _first(
            [
                f"{u['file']}: {u['lines']:,} where {u['reason']}: {u['example']}"
                for u in summary["unreadable_files"]
            ]
        ),
        "Notes": summary["notes"],
    }
    for title, rows in sections.items():
        lines += ["", title, *(f"  {row}" for row in rows)] if rows else []
    lines += ["", f"{summary['verdict'].upper()}{reason}{suspected}"]
    return "\n".join(map(_printable, lines))


def _printable(line: str) -> str:
    """A log's text must not drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def _moment(ts: int) -> str:
    return f"{_EPOCH + timedelta(microseconds=ts):%Y-%m-%d %H:%M:%S.%f}"[:-3]


def _first(rows: Sequence[str]) -> list[str]:
    return [*rows[:_ROWS], *(["... more with --json"] if len(rows) > _ROWS else [])]


def _violations(groups: Sequence[Mapping[str, Any]], key: str) -> list[str]:
    rows = []
    for group in groups:
        if found := [f"{count:,} {name}" for name, count in group["counts"].items() if name in VIOLATIONS]:
            rows.append(f"{group[key] or '(not logged)'}: {', '.join(found)}")
    return _first(rows)


def _change(change: Mapping[str, Any]) -> str:
    return f"{_moment(change['ts'])}  {change['from']} -> {change['to']}"


def _burst(burst: Mapping[str, Any]) -> str:
    seconds = (burst["last_ts"] - burst["first_ts"]) / 1e6
    beside = f", beside {_change(burst['master_change'])}" if burst["master_change"] else ""
    return f"{_moment(burst['first_ts'])}  {burst['messages']:,} {burst['class']} in {seconds:.1f} s{beside}"


def _samples(samples: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for name in dict.fromkeys(sample["class"] for sample in samples if sample["class"] in VIOLATIONS):
        for sample in [sample for sample in samples if sample["class"] == name][:_SAMPLES_PER_CLASS]:
            yield f"{name}: {sample['id']} on {sample['dest']}" + (
                f" for {sample['sub']}" if sample["sub"] else ""
            )
            for event in sample["events"]:
                again = f", {event['count']:,} times until {_moment(event['last_ts'])}" * (event["count"] > 1)
                yield f"  {_moment(event['ts'])}  {event['event']:<9} {event['node'] or ''}".rstrip() + again
