"""What holds for the log as a whole, and must be known before any message can be judged."""

import json
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from pyspark.sql import DataFrame

from onemaster.reports.audit import sql
from onemaster.reports.audit.tally import DELIVER, SEND_OK
from onemaster.reports.history.coverage import Scopes, Term, subscription_terms
from onemaster.reports.history.events import Event
from onemaster.reports.history.reading import HistoryError, format_refusal
from onemaster.reports.history.spelling import parse_flag

MAX_ASIDES = 100_000


class Unreadable(NamedTuple):
    file: str
    reason: str
    lines: int
    example: str


@dataclass
class Facts:
    scopes: Scopes
    terms: dict[str, list[Term]] = field(default_factory=dict)
    events: int = 0
    parts: int = 0
    confirmed: bool = False
    has_acks: bool = False
    has_deliveries: bool = False
    earliest: int | None = None
    latest: int | None = None
    unreadable: list[Unreadable] = field(default_factory=list)
    unknown_events: Counter[str] = field(default_factory=Counter)

    @property
    def unreadable_lines(self) -> int:
        return sum(entry.lines for entry in self.unreadable)

    def allows_folding(self, parts: DataFrame, *, auto_ack: bool) -> bool:
        """Whether the messages that `tally_and_fold` folded really are `ok`."""
        if auto_ack and (self.has_acks or any(said.client_acks for said in self.scopes.by_scope.values())):
            return False
        return not self.terms or parts.where(f"folded AND {sql.one_of('dest', self.terms)}").isEmpty()


def gather_facts(parts: DataFrame, *, drained: bool, records_acks: bool = False) -> Facts:
    rows = sql.aggregate(
        parts,
        ["aside"],
        events="sum(events)",
        earliest="min(earliest)",
        latest="max(latest)",
        parts="count(*)",
        confirmed=f"count_if(kind = {SEND_OK}) > 0",
        has_acks="count_if(has_acks) > 0",
        has_deliveries=f"count_if(folded OR kind = {DELIVER}) > 0",
        example="min(if(aside IS NULL, NULL, id))",
    ).limit(MAX_ASIDES + 1)
    collected = rows.collect()
    if len(collected) > MAX_ASIDES:
        raise HistoryError(
            f"the log has over {MAX_ASIDES:,} scopes, subscription events, unknown event names and damaged "
            "files together. Audit it in pieces, or check that --map names the right event column."
        )
    facts, controls = Facts(Scopes((), drained=drained)), []
    for row in collected:
        facts.parts += row.parts
        aside = json.loads(row.aside or "{}")
        if "problem" in aside:
            facts.unreadable.append(
                Unreadable(aside["file"], aside["problem"], row.events, row.example or "")
            )
            continue
        facts.events += row.events
        if row.aside is None:
            facts.confirmed, facts.has_acks, facts.has_deliveries = (
                row.confirmed,
                row.has_acks,
                row.has_deliveries,
            )
            facts.earliest, facts.latest = row.earliest, row.latest
        elif "unknown" in aside:
            facts.unknown_events[aside["unknown"]] += row.events
        elif "event" in aside:
            controls.append(_control_event(**aside))
    facts.has_acks |= records_acks
    facts.unreadable.sort(key=lambda entry: (-entry.lines, entry))
    facts.scopes = Scopes(controls, drained=drained)
    facts.terms = subscription_terms(controls)
    return facts


def _control_event(event: str, ts: int = 0, drained: str | None = None, **fields: str) -> Event:
    if event == "start" and (refusal := format_refusal(fields.get("format"))):
        raise HistoryError(refusal)
    try:
        return Event.of(ts, event, drained=parse_flag(drained), **fields)
    except ValueError as error:
        raise HistoryError(f"the drained field of the log's {event}: {error}") from None
