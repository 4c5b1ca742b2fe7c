"""The audit's answer as JSON, bounded in size. docs/audit.md describes its fields."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pyspark.sql import DataFrame, Row

from onemaster.reports.audit import breakdown, timeline
from onemaster.reports.audit.classification import UNOWED
from onemaster.reports.audit.facts import Facts
from onemaster.reports.audit.formats import Inputs
from onemaster.reports.audit.options import Judging
from onemaster.reports.audit.progress import in_background
from onemaster.reports.history.classes import CLASSES, VIOLATIONS, explain
from onemaster.reports.history.events import MICROSECONDS

SUMMARY_FORMAT = 1
MAX_GROUPS = 200


def summarise(
    messages: DataFrame,
    parts: DataFrame,
    change_rows: list[Row],
    facts: Facts,
    inputs: Inputs,
    judging: Judging,
) -> dict[str, Any]:
    seconds = breakdown.bucket_seconds(facts.earliest or 0, facts.latest or 0)
    # These are small, and mostly wait for Spark's planner: side by side they take the time of one.
    sampling = in_background(lambda: breakdown.sample_messages(messages))
    cells = breakdown.count_cells(messages, parts, seconds)
    samples = sampling.result()

    counts = _counts(cells.by_class)
    changes = timeline.master_changes(change_rows[: breakdown.MAX_CHANGES])
    bursts = timeline.bursts(cells.by_bucket, cells.by_bucket_and_dest, changes)
    destinations, nodes = _groups(cells.by_dest, "dest"), _groups(cells.by_node, "node")
    cut = {
        "destinations": len(destinations) > MAX_GROUPS or len(cells.by_dest) == breakdown.MAX_CELLS,
        "nodes": len(nodes) > MAX_GROUPS or len(cells.by_node) == breakdown.MAX_CELLS,
        "master_changes": len(changes) > timeline.MAX_LISTED or len(change_rows) > breakdown.MAX_CHANGES,
        "bursts": len(bursts) > timeline.MAX_LISTED,
        "unreadable_files": len(facts.unreadable) > MAX_GROUPS,
    }
    verdict, reason = _verdict(counts, facts, inputs, judging)
    return {
        "format": SUMMARY_FORMAT,
        "verdict": verdict,
        "reason": reason,
        "events": facts.events,
        "unreadable": facts.unreadable_lines,
        "counts": counts,
        "suspects": inputs.suspects,
        "notes": inputs.notes + _notes(counts, cells.by_class, facts),
        "inputs": inputs.files_by_format,
        "first_ts": facts.earliest,
        "last_ts": facts.latest,
        "destinations": destinations[:MAX_GROUPS],
        "nodes": nodes[:MAX_GROUPS],
        "bucket_seconds": seconds,
        "buckets": [
            {"ts": group["bucket"] * seconds * MICROSECONDS, "counts": group["counts"]}
            for group in sorted(_groups(cells.by_bucket, "bucket"), key=lambda group: group["bucket"])
        ],
        "master_changes": [change.as_json() for change in changes[: timeline.MAX_LISTED]],
        "bursts": bursts[: timeline.MAX_LISTED],
        "samples": sorted(samples, key=lambda s: (CLASSES.index(s["class"]), s["ts"], s["dest"], s["id"])),
        "unreadable_files": [
            entry._replace(file=inputs.name_of(entry.file))._asdict()
            for entry in facts.unreadable[:MAX_GROUPS]
        ],
        "truncated": [name for name, was_cut in cut.items() if was_cut],
    }


def _counts(rows: Iterable[Row]) -> dict[str, int]:
    counted = {row["class"]: row.messages for row in rows}
    return {name: counted[name] for name in CLASSES if name in counted}


def _groups(rows: Iterable[Row], key: str) -> list[dict[str, Any]]:
    """Those with the most violations first."""
    grouped = defaultdict(list)
    for row in rows:
        if row["class"] != UNOWED:
            grouped[row[key]].append(row)

    def rank(group: dict[str, Any]) -> tuple[int, int, str]:
        counts = group["counts"]
        return -sum(counts.get(name, 0) for name in VIOLATIONS), -sum(counts.values()), str(group[key])

    return sorted(({key: value, "counts": _counts(own)} for value, own in grouped.items()), key=rank)


def _notes(counts: Mapping[str, int], by_class: Iterable[Row], facts: Facts) -> list[str]:
    declared = any(coverage.client_acks for coverage in facts.scopes.by_scope.values())
    return explain(
        counts,
        auto_ack=facts.has_deliveries and not facts.has_acks and not declared,
        unowed=sum(row.messages for row in by_class if row["class"] == UNOWED),
        unknown_events=facts.unknown_events,
    )


def _verdict(
    counts: Mapping[str, int], facts: Facts, inputs: Inputs, judging: Judging
) -> tuple[str, str | None]:
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items() if name in judging.fail_on)
    if (unreadable := facts.unreadable_lines) > judging.allow_unreadable:
        # Each unreadable line may be the very send or delivery whose absence makes one finding,
        # or a batch whose absence makes any number of messages look unconsumed.
        explained = {"lost", "pending", "in_doubt"} if inputs.reads_in_batches else set()
        if sum(counts.get(name, 0) for name in set(judging.fail_on) - explained) > unreadable:
            return "fail", found
        doubt = f"{unreadable:,} unreadable; --allow-unreadable {unreadable} judges the rest"
        return "inconclusive", f"{doubt} ({found})" if found else doubt
    if found:
        return "fail", found
    if not facts.confirmed:
        return "inconclusive", "no send was confirmed"
    return "pass", None
