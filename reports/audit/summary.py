"""The audit's answer as JSON, bounded in size. docs/audit.md describes its fields."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from onemaster.reports.audit import fit
from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.base.options import Judging
from onemaster.reports.audit.bursts import bursts
from onemaster.reports.audit.facts import IS_READ, Scanned
from onemaster.reports.audit.judging import UNOWED
from onemaster.reports.audit.ledger import Ledger
from onemaster.reports.audit.timeline import timeline
from onemaster.reports.history.classes import CLASSES, VIOLATIONS, explain
from onemaster.reports.history.events import MICROSECONDS

SUMMARY_FORMAT = 1
MAX_GROUPS = 200
MAX_LISTED = 100
_UNJUDGED = {"pending", "unmatched", "in_doubt", "rejected"}
_CLASS, _MESSAGES = pl.col("class"), pl.col("messages")


def summarise(
    scanned: Scanned, ledger: Ledger, skews: Sequence[fit.Skew], judging: Judging
) -> dict[str, Any]:
    facts, layouts = scanned.facts, [each.layout for each in scanned.inputs]
    places = ledger["places"]
    counts = _counts(dict(places.group_by("class").agg(_MESSAGES.sum()).iter_rows()))
    unowed = int(places.filter(_CLASS == UNOWED)["messages"].sum())
    misfits = fit.misfits(scanned, ledger)
    # Only senders whose clocks differ from each other's disturb the order of confirmations.
    ahead = {skew.sent_in: skew.ahead for skew in skews}
    alike = len({ahead.get(log, 0) for log in scanned.ledger["spells"]["log"].unique()}) < 2
    changes, both_active = timeline(
        scanned.ledger["spells"], facts.connects, judging.failovers, {} if alike else ahead
    )
    sources = fit.source_lines(scanned)
    lists = {
        "sources": (sources, MAX_GROUPS),
        "destinations": (_groups(places, "dest"), MAX_GROUPS),
        "nodes": (_groups(places, "node"), MAX_GROUPS),
        "master_changes": ([change.as_json() for change in changes], MAX_LISTED),
        "bursts": (
            bursts(ledger["surges"], ledger["buckets"], facts.bucket_seconds, changes[:2000]),
            MAX_LISTED,
        ),
        "unreadable_files": (unreadable_files(scanned), MAX_GROUPS),
    }
    unreadable = sum(source["unreadable"] for source in sources)
    doubt = _doubt(
        scanned, ledger, counts, judging, skewed=bool(skews) and bool(unowed or "pending" in counts)
    )
    verdict, reason = _verdict(scanned, places, misfits, unreadable, doubt, judging)
    notes = [
        *(each.text for each in misfits[: fit.MAX_NOTES]),
        *(each.text for each in skews[: fit.MAX_NOTES]),
        *dict.fromkeys(note for each in scanned.inputs for note in each.layout.notes(each.reading)),
        *explain(
            counts,
            auto_ack=not facts.routes.filter("auto_ack", pl.col("kind") == kinds.DELIVER).is_empty(),
            unowed=unowed,
            unknown_events=set(scanned.ledger["unknown"]["name"]),
        ),
        *fit.remarks(scanned, ledger, counts),
    ]
    if both_active:
        notes.append(
            f"{', '.join(both_active[:10])} confirmed sends side by side, which is no change of master."
        )
    samples = ledger["samples"].to_dicts()
    return {
        "format": SUMMARY_FORMAT,
        "verdict": verdict,
        "reason": reason,
        "events": _events(scanned),
        "unreadable": unreadable,
        "passed_over": sum(source["passed_over"] for source in sources),
        "repeated": ledger["repeats"]["events"].sum(),
        "counts": counts,
        "suspects": any(layout.only_suspects for layout in layouts),
        "notes": notes,
        "inputs": dict(Counter(layout.name for layout in layouts)),
        "first_ts": facts.earliest,
        "last_ts": facts.latest,
        **{name: items[:most] for name, (items, most) in lists.items()},
        "bucket_seconds": facts.bucket_seconds,
        "buckets": [
            {"ts": group["bucket"] * facts.bucket_seconds * MICROSECONDS, "counts": group["counts"]}
            for group in sorted(_groups(ledger["buckets"], "bucket"), key=lambda group: group["bucket"])
        ],
        "samples": sorted(samples, key=lambda sample: CLASSES.index(sample["class"])),
        "truncated": [name for name, (items, most) in lists.items() if len(items) > most],
    }


def unreadable_files(scanned: Scanned) -> list[dict[str, Any]]:
    worst_first = scanned.ledger["unreadable"].sort(-pl.col("lines"), "file", "problem")
    return [
        {"file": scanned.inputs[file].file.name, "reason": reason, "lines": lines, "example": example or ""}
        for file, reason, lines, example in worst_first.select("file", "problem", "lines", "line").iter_rows()
    ]


def _events(scanned: Scanned) -> int:
    """A history may have events of its own, such as faults. In a sources file's logs those are other talk."""
    histories = [each.number for each in scanned.inputs if not each.reading.listed_events]
    own = (pl.col("kind") == kinds.OTHER_EVENT) & pl.col("file").is_in(histories)
    return int(scanned.ledger["files"].filter((pl.col("kind") > kinds.OTHER_EVENT) | own)["lines"].sum())


def _counts(counted: Mapping[str, int]) -> dict[str, int]:
    return {name: counted[name] for name in CLASSES if name in counted}


def _groups(cells: pl.DataFrame, key: str) -> list[dict[str, Any]]:
    """Those with the most violations first."""
    grouped: defaultdict[Any, dict[str, int]] = defaultdict(dict)
    for value, name, messages in (
        cells.filter(_CLASS != UNOWED).group_by(key, "class").agg(_MESSAGES.sum()).rows()
    ):
        grouped[value][name] = messages

    def rank(group: dict[str, Any]) -> tuple[int, int, str]:
        counts = group["counts"]
        return -sum(counts.get(name, 0) for name in VIOLATIONS), -sum(counts.values()), str(group[key])

    return sorted(({key: value, "counts": _counts(own)} for value, own in grouped.items()), key=rank)


def _doubt(
    scanned: Scanned, ledger: Ledger, counts: Mapping[str, int], judging: Judging, *, skewed: bool
) -> str | None:
    """Why finding nothing would not be a pass."""
    if not scanned.has(kinds.SEND_OK):
        return "no send was confirmed"
    if scanned.traffic.filter(IS_READ).is_empty() and set(counts) <= _UNJUDGED:
        return "nothing was judged: no log has a read"
    if set(counts) <= _UNJUDGED:
        return "nothing was judged: no message was both sent and consumed"
    if unseen := ledger["unseen"].filter("overtaken", _CLASS == "pending")["messages"].sum():
        return f"{unseen:,} unconsumed messages fall outside a consumer's span, and cannot be judged"
    if skewed:
        return "the logs' times disagree"
    expects_reads = judging.drained or judging.settle is not None
    if (
        expects_reads
        and "in_doubt" in counts
        and any(each.layout.confirms_only_by_delivery for each in scanned.inputs)
    ):
        return f"{counts['in_doubt']:,} undelivered sends may be lost or rolled back: the log cannot tell"
    return None


def _verdict(
    scanned: Scanned,
    places: pl.DataFrame,
    misfits: Sequence[fit.Misfit],
    unreadable: int,
    doubt: str | None,
    judging: Judging,
) -> tuple[str, str | None]:
    failing = places.filter(_CLASS.is_in(list(judging.fail_on)))
    counts = _counts(dict(failing.group_by("class").agg(_MESSAGES.sum()).iter_rows()))
    found = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    doubted = pl.col("dest").is_in([dest for misfit in misfits for dest in misfit.doubted])
    proven = failing.filter(~(doubted & _CLASS.is_in(("lost", "phantom", "pending", "unmatched"))))
    if unreadable > judging.allow_unreadable:
        # Each unreadable line may be the very send or delivery whose absence makes one finding,
        # or a batch whose absence makes any number of messages look unconsumed.
        if any(each.layout.reads_in_batches for each in scanned.inputs):
            proven = proven.filter(~_CLASS.is_in(("lost", "pending", "in_doubt")))
        if int(proven["messages"].sum()) > unreadable:
            return "fail", found
        doubt = f"{unreadable:,} unreadable; --allow-unreadable {unreadable} judges the rest"
        return "inconclusive", f"{doubt} ({found})" if found else doubt
    if proven.height:
        return "fail", found
    if misfits:
        return "inconclusive", f"the logs do not fit together. {misfits[0].text}"
    return ("inconclusive", doubt) if doubt else ("pass", None)
