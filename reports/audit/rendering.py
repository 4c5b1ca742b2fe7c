"""A summary as text for a terminal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from onemaster.reports.history.classes import VIOLATIONS
from onemaster.reports.history.spelling import format_time

_ROWS = 8
_SAMPLES_PER_CLASS = 2


def render(summary: Mapping[str, Any]) -> str:
    suspected = " (suspects: see the notes)" if summary["suspects"] and summary["verdict"] == "fail" else ""
    reason = f": {summary['reason']}" if summary["reason"] else ""
    read = ", ".join(f"{count:,} {name}" for name, count in summary["inputs"].items())
    lines = [f"{summary['events']:,} events; files read: {read}"]
    if summary["first_ts"] is not None:
        lines.append(f"from {format_time(summary['first_ts'])} to {format_time(summary['last_ts'])} UTC")
    sections = {
        "Sources": [_source(source) for source in summary["sources"]],
        "Messages": [
            f"{count:>12,}  {name}{'  (violation)' * (name in VIOLATIONS)}"
            for name, count in summary["counts"].items()
        ],
        "Which messages (--out writes all to messages.csv)": list(_ids(summary)),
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
    return "\n".join(map(printable, lines))


def printable(line: str) -> str:
    """A log's text must not drive the terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in line)


def _first(rows: Sequence[str]) -> list[str]:
    return [*rows[:_ROWS], *(["... more with --json"] if len(rows) > _ROWS else [])]


def _source(source: Mapping[str, Any]) -> str:
    span = (
        "no times"
        if source["first_ts"] is None
        else f"{format_time(source['first_ts'])} to {format_time(source['last_ts'])}"
    )
    counts = (
        f"{source['sends']:,} sends, {source['reads']:,} reads, {source['passed_over']:,} lines passed over"
    )
    return f"{source['name']}: {span}, {counts}" + f", {source['unreadable']:,} unreadable" * bool(
        source["unreadable"]
    )


def _ids(summary: Mapping[str, Any]) -> Iterator[str]:
    for name, count in summary["counts"].items():
        own = [sample for sample in summary["samples"] if sample["class"] == name]
        if name in VIOLATIONS or name == "resent":
            ids = [sample["id"] + (f" for {sample['sub']}" if sample["sub"] else "") for sample in own]
            why = " (delivered again after a producer's retry; not the broker's fault)" * (name == "resent")
            yield f"{name}{why}: {', '.join(ids)}" + f" and {count - len(own):,} more" * (count > len(own))


def _violations(groups: Sequence[Mapping[str, Any]], key: str) -> list[str]:
    rows = []
    for group in groups:
        if found := [f"{count:,} {name}" for name, count in group["counts"].items() if name in VIOLATIONS]:
            rows.append(f"{group[key] or '(not logged)'}: {', '.join(found)}")
    return _first(rows)


def _change(change: Mapping[str, Any]) -> str:
    return f"{format_time(change['ts'])}  {change['from']} -> {change['to']}"


def _burst(burst: Mapping[str, Any]) -> str:
    seconds = (burst["last_ts"] - burst["first_ts"]) / 1e6
    beside = f", beside {_change(burst['master_change'])}" if burst["master_change"] else ""
    return (
        f"{format_time(burst['first_ts'])}  {burst['messages']:,} {burst['class']} in {seconds:.1f} s{beside}"
    )


def _samples(samples: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for name in dict.fromkeys(sample["class"] for sample in samples if sample["class"] in VIOLATIONS):
        for sample in [sample for sample in samples if sample["class"] == name][:_SAMPLES_PER_CLASS]:
            yield f"{name}: {sample['id']} on {sample['dest']}" + (
                f" for {sample['sub']}" if sample["sub"] else ""
            )
            for event in sample["events"]:
                again = f", {event['count']:,} times until {format_time(event['last_ts'])}" * (
                    event["count"] > 1
                )
                yield (
                    f"  {format_time(event['ts'])}  {event['event']:<9} {event['node'] or ''}".rstrip()
                    + again
                )
