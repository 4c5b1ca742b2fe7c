"""Whether the logs fit together: a line for each source, what does not match, and what would join it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl

from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.facts import IS_READ, Scanned
from onemaster.reports.audit.ledger import Ledger
from onemaster.reports.history.coverage import Scopes
from onemaster.reports.history.events import MICROSECONDS

# Fewer messages than these may fail to match, or nearly match, by chance.
_MANY_STRAYS, _MANY_NEAR = 5, 3
_QUARTER_HOUR = 900 * MICROSECONDS
# A log that cuts its times to the second, or records a send a little late, is no reason for alarm.
_EARLY = -2 * MICROSECONDS
MAX_NOTES = 5


class Misfit(NamedTuple):
    text: str
    doubted: frozenset[str] = frozenset()
    """The destinations whose lost and phantom messages it may explain."""


class Skew(NamedTuple):
    sent_in: int
    read_in: int
    ahead: int
    """How far the sender's clock seems to be ahead of the reader's."""
    text: str


def source_lines(scanned: Scanned) -> list[dict[str, Any]]:
    """For each source of a sources file, or else for each log."""
    keys = [
        (each.source_number, each.source) if each.source else (each.log, each.log_name)
        for each in scanned.inputs
    ]
    counts: defaultdict[tuple[int, str], Counter[int]] = defaultdict(Counter)
    times: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for file, kind, lines, *span in (
        scanned.ledger["files"].select("file", "kind", "lines", "first", "last").rows()
    ):
        counts[keys[file]][kind] += lines
        times[keys[file]] += [ts for ts in span if ts is not None]

    def most(counted: Counter[int], *bits: int) -> int:
        return max(sum(lines for kind, lines in counted.items() if kind > 0 and kind & bit) for bit in bits)

    return [
        {
            "name": key[1],
            "files": files,
            "first_ts": min(times[key], default=None),
            "last_ts": max(times[key], default=None),
            "sends": most(counts[key], kinds.SEND, kinds.SEND_OK),
            "reads": most(counts[key], kinds.DELIVER, kinds.ACK, kinds.ACK_OK, kinds.RECEIVED),
            "passed_over": counts[key][kinds.TALK] + counts[key][kinds.OTHER_EVENT],
            "unreadable": counts[key][kinds.UNREADABLE],
        }
        for key, files in Counter(keys).items()
    ]


def misfits(scanned: Scanned, surveyed: Ledger) -> list[Misfit]:
    """Sends and reads that ought to match and do not. Any of these rules out a pass."""
    sides = ("log", "dest", "is_read")
    totals = scanned.traffic.group_by("log", "dest", is_read=IS_READ).agg(total=pl.col("events").sum())
    strays = surveyed["strays"].join(totals, sides).with_columns(whole=pl.col("events") == pl.col("total"))
    rows = {
        (row["log"], row["dest"], row["is_read"]): row for row in strays.sort(sides).iter_rows(named=True)
    }
    declared = Scopes(scanned.controls, drained=False)  # a history with a start was written for us
    nothing_matches = surveyed["readers"].is_empty()
    found: dict[tuple[int, str], Misfit] = {}

    def add(sent: Mapping[str, Any], read: Mapping[str, Any], advice: str, *, doubts: bool) -> None:
        lead = "No send matches a read" if nothing_matches else "Sends and reads do not match"
        text = (
            f"{lead}: {scanned.log_name(sent['log'])} sends {sent['id']!r} to {sent['dest']!r}, and "
            f"{scanned.log_name(read['log'])} reads {read['id']!r} from {read['dest']!r}. {advice}"
        )
        doubts &= not declared.covering(sent["dest"]).started
        if doubts or nothing_matches:
            doubted = frozenset((sent["dest"], read["dest"]) if doubts else ())
            found.setdefault((read["log"], read["dest"]), Misfit(text, doubted))

    for near in (
        surveyed["near"].sort("messages", "id", "log", "read_log", descending=True).iter_rows(named=True)
    ):
        sent, read = rows[near["log"], near["dest"], False], rows[near["read_log"], near["read_dest"], True]
        most = 2 * near["messages"] >= min(sent["messages"], read["messages"])
        telling = sent["whole"] or read["whole"] or sent["dest"] == read["dest"]
        advice = _advice(sent["dest"], read["dest"], near["other_case"])
        doubts = most and telling and near["messages"] >= _MANY_NEAR
        add(sent | {"id": near["id"]}, read | {"id": near["read_id"]}, advice, doubts=doubts)
    unread = {
        row["dest"]: row
        for row in sorted(rows.values(), key=lambda row: row["messages"])
        if not row["is_read"]
    }
    for read in (row for row in rows.values() if row["is_read"]):
        sent = unread.get(read["dest"]) or (next(iter(unread.values()), {}) if nothing_matches else {})
        if sent and (sent["whole"] or read["whole"]):
            advice = (
                "Check that the logs are of the same hours, and that `id` is the same field in both. "
                "In a sources file, id_pattern takes the common part of an id"
            )
            advice += (
                "." if sent["dest"] == read["dest"] else f", and {_renaming(sent['dest'], read['dest'])}."
            )
            add(sent, read, advice, doubts=min(sent["messages"], read["messages"]) >= _MANY_STRAYS)
    return list(found.values())


def _renaming(sent_to: str, read_from: str) -> str:
    return (
        f'destinations = {{ "{read_from}" = "{sent_to}" }} or '
        f'constants = {{ dest = "{sent_to}" }} joins the names'
    )


def _advice(sent_to: str, read_from: str, other_case: bool) -> str:
    settings = ["ignore_id_case = true (or --ignore-id-case) joins the ids"] * other_case
    if sent_to != read_from:
        settings.append(f"{_renaming(sent_to, read_from)}, with a `sub` for each group of readers")
    return f"In a sources file, {'; and '.join(settings)}."


def skews(scanned: Scanned, readers: pl.DataFrame) -> list[Skew]:
    """Pairs of logs in which most reads come before their sends, or all come hours after."""
    logs = scanned.facts.logs
    pairs = readers.with_columns(
        sent_in=logs.gather(readers["sent_in"]), read_in=logs.gather(readers["read_in"])
    )
    apart = pairs.filter(pl.col("sent_in") != pl.col("read_in")).group_by("sent_in", "read_in")
    measured = apart.agg(pl.col("lag").median().cast(pl.Int64), pl.col("least_lag").min()).sort(
        "sent_in", "read_in"
    )
    found = []
    for sent_in, read_in, lag, least in measured.iter_rows():
        sender, reader = scanned.log_name(sent_in), scanned.log_name(read_in)
        offset = round(least / _QUARTER_HOUR) * _QUARTER_HOUR
        like_a_zone = abs(offset) > _QUARTER_HOUR and abs(least - offset) < 120 * MICROSECONDS
        if lag >= _EARLY and not like_a_zone and least < 4 * _QUARTER_HOUR:
            continue
        ahead = -offset if like_a_zone else -lag if lag < 0 else -least
        minutes = abs(ahead) // (60 * MICROSECONDS)
        amount = f"{minutes / 60:.3g} h ({'-+'[ahead > 0]}{minutes // 60:02}:{minutes % 60:02})"
        amount = amount if minutes >= 30 else f"{abs(ahead) / MICROSECONDS:.0f} s"
        text = (
            f"Reads in {reader} come {'before' if ahead > 0 else 'long after'} their sends in {sender}: "
            f"the times of {sender} seem to be {amount} "
            f"{'ahead of' if ahead > 0 else 'behind'} those of {reader}."
        )
        advice = (
            " Give each its timezone in a sources file."
            if like_a_zone
            else " Check their clocks and time zones."
        )
        found.append(Skew(sent_in, read_in, ahead, text + advice))
    return found


def remarks(scanned: Scanned, ledger: Ledger, counts: Mapping[str, int]) -> Iterator[str]:
    """What a reader should know of the fit, though it may be as it should."""
    if (repeats := ledger["repeats"]).height:
        file, original, _ = repeats.sort("events", "file", descending=True).row(0)
        logs = scanned.facts.logs
        apart = (logs.gather(repeats["file"]) != logs.gather(repeats["original"])).any()
        yield (
            f"{repeats['events'].sum():,} events are the same in two files, time included, and count once: "
            f"{scanned.inputs[file].file.name} repeats {scanned.inputs[original].file.name}."
            + " If those are two clients' logs, give each a `client`, or a `sub` if each gets all."
            * apart
        )
    unseen = (
        ledger["unseen"].group_by("blind", judged=pl.col("class") != "pending").agg(pl.col("messages").sum())
    )
    for why, judged, messages in (
        unseen.sort("messages", "blind", descending=True).head(MAX_NOTES).iter_rows()
    ):
        yield f"{messages:,} unconsumed messages fall outside a consumer's span, {why}. " + (
            "They count as violations only because the log is said to be whole."
            if judged
            else "They cannot be judged, and are pending. If the logs are whole, say --drained."
        )
    files = scanned.ledger["files"].filter(pl.col("kind") >= kinds.RECONNECTED)["file"]
    silent = {each.log for each in scanned.inputs if each.source} - set(scanned.facts.logs.gather(files))
    if silent:
        yield f"No event is in {', '.join(map(scanned.log_name, sorted(silent)[:MAX_NOTES]))}."
    sides = scanned.traffic.group_by("dest").agg(
        read=IS_READ.any(), sent=(pl.col("kind") & kinds.SEND_OK > 0).any()
    )
    if unread := sorted(sides.filter("sent", ~pl.col("read"))["dest"]):
        yield f"No log has a read from {', '.join(unread[:MAX_NOTES])}. Is a consumer's log missing?"
    if counts.get("phantom") and not any(event.event == "start" for event in scanned.controls):
        yield "A phantom is also what a read looks like if its producer's log is missing, or begins too late."
    if counts.get("duplicated", 0) > max(counts.get("ok", 0), _MANY_STRAYS):
        yield (
            "Most messages were consumed more than once. If several groups are each owed every message, "
            "name the group as `sub`: with --map sub=COLUMN, or in a source's fields or constants."
        )
    if counts.get("redelivered") and scanned.has(kinds.ACK) and not scanned.has(kinds.ACK_OK):
        yield (
            "The log has ack and no ack_ok, so a message that was processed twice is only redelivered. "
            "If those lines mean that the work was done, name them ack_ok."
        )
