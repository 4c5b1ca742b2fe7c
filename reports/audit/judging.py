"""The second look, at what the survey left: who was owed each message, and whether it is overdue."""

from dataclasses import dataclass

import polars as pl

from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.claims import Partition, with_classes
from onemaster.reports.audit.facts import Facts, Scanned
from onemaster.reports.audit.ledger import Ledger, earliest_of_each_class
from onemaster.reports.audit.spans import blind_spots
from onemaster.reports.audit.survey import MESSAGES, counted
from onemaster.reports.history.classes import VIOLATIONS
from onemaster.reports.history.events import MICROSECONDS
from onemaster.reports.history.spelling import TOPIC_PREFIXES

UNOWED = "unowed"
"""Not a class: it marks a topic message that no subscription got or was owed."""
COLUMNS = ("dest", "id", "sub", "class", "ts", "node")
MAX_SAMPLE_EVENTS = 40
_SURGES = (*VIOLATIONS, "redelivered", "resent")
_TERM = {"dest": pl.String, "sub": pl.String, "began": pl.Int64, "ended": pl.Int64}

_CLASS, _SUB, _SENT, _TS = pl.col("class"), pl.col("sub"), pl.col("first_sent"), pl.col("ts")


@dataclass(frozen=True)
class Progress:
    """What the survey found of all readers."""

    topics: list[str]
    terms: pl.DataFrame
    newest: pl.DataFrame
    """When the newest message that each reader consumed was sent, by each clock."""
    clocks: pl.Series
    """The clock of each file. There is one, unless the logs' times disagree."""
    blind_spots: pl.DataFrame
    settle: int | None

    @classmethod
    def of(cls, scanned: Scanned, readers: pl.DataFrame, settle: float | None, *, skewed: bool) -> "Progress":
        terms = scanned.terms(readers)
        listed = [(dest, *term) for dest, own in terms.items() for term in own]
        clocks = scanned.facts.logs * int(skewed)
        by_clock = readers.with_columns(clock=clocks.gather(readers["sent_in"])).group_by(
            "dest", "sub", "clock"
        )
        patience = None if settle is None else round(settle * MICROSECONDS)
        spots = blind_spots(scanned, readers, patience or 0, skewed=skewed)
        newest = by_clock.agg(pl.col("newest_consumed").max())
        return cls(list(terms), pl.DataFrame(listed, _TERM, orient="row"), newest, clocks, spots, patience)


class Judged:
    def __init__(self, rows: pl.DataFrame, facts: Facts, progress: Progress) -> None:
        self.partition = partition = Partition(rows, facts)
        claims = with_classes(_with_overdue(partition, _claims(partition, progress), progress))
        unowed = pl.when("on_topic", pl.col("read_at").is_null(), ~pl.col("owed")).then(pl.lit(UNOWED))
        self.claims = partition.placed(claims.with_columns(unowed.otherwise(_CLASS).alias("class")))

    def ledger(self) -> Ledger:
        facts, claims = self.partition.facts, self.claims
        surges = claims.filter(_CLASS.is_in(_SURGES)).group_by(
            "class", "dest", "node", slot=_TS // (facts.slot_seconds * MICROSECONDS)
        )
        unseen = claims.filter(pl.col("blind").is_not_null(), _CLASS.is_in(("pending", "lost", "abandoned")))
        samples = self._with_events(earliest_of_each_class(claims.filter(~_CLASS.is_in(("ok", UNOWED)))))
        return {
            **counted(claims, facts),
            "surges": surges.agg(MESSAGES, first=_TS.min(), last=_TS.max()),
            "unseen": unseen.group_by("class", "blind", "overtaken").agg(MESSAGES),
            "samples": samples.with_columns(pl.col("events").list.head(MAX_SAMPLE_EVENTS)),
        }

    def messages(self, *, with_ok: bool) -> pl.DataFrame:
        return self._with_events(self.claims.filter(_CLASS != UNOWED, (_CLASS != "ok") | with_ok))

    def _with_events(self, claims: pl.DataFrame) -> pl.DataFrame:
        """Repeats of an event on one node share an entry."""
        partition, claims = self.partition, claims.with_row_index("claim")
        events = partition.counted.join(claims, "message", "semi")
        events = partition.with_nodes(events.hstack(partition.at(events["row"], "node", "sub")))
        bits = pl.DataFrame(
            {"event": [*kinds.BITS, "deliver"], "bit": [*kinds.BITS.values(), kinds.RECEIVED]}
        )
        entries = (
            events.group_by("message", "sub", "kind", "node", "dlq", "cold")
            .agg(_TS.min(), count=pl.len().cast(pl.Int64), last_ts=_TS.max())
            .join(bits, how="cross")
            .filter(pl.col("kind") & pl.col("bit") > 0)
        )
        owners = claims.select("claim", "message", "sub")
        shared = entries.filter(_SUB.is_null()).join(owners.drop("sub"), "message")
        trails = (
            pl.concat([shared, entries.join(owners, ("message", "sub"))])
            .sort("ts", "bit", "node", "dlq", "cold")
            .group_by("claim")
            .agg(events=pl.struct("ts", "event", "node", "dlq", "cold", "count", "last_ts"))
        )
        return claims.join(trails, "claim").select(*COLUMNS, "events")


def _claims(partition: Partition, progress: Progress) -> pl.DataFrame:
    """A row for the queue, or for each subscription that got the message or was owed it."""
    sends, reads = partition.sends, partition.reads
    sent = sends.select("message", "first_sent").hstack(partition.at(sends["message"], "dest"))
    in_term = (pl.col("began") < _SENT) & (pl.col("ended").is_null() | (pl.col("ended") > _SENT))
    owed = sent.lazy().join(progress.terms.lazy(), "dest").filter(in_term)
    owed = owed.select("message", "sub", in_term=True, unsubscribed=pl.col("ended").is_not_null())
    claims = reads.join(owed.collect(engine="streaming"), ("message", "sub"), "full", coalesce=True)
    claims = pl.concat([claims, sends.select("message").join(claims, "message", "anti")], how="diagonal")
    named_topic = pl.any_horizontal(pl.col("dest").str.starts_with(prefix) for prefix in TOPIC_PREFIXES)

    def unnamed(count: str) -> pl.Expr:
        return (_SUB.is_null() & (pl.col(count) > 0)).any().over("message")

    claims = partition.with_sends(claims).with_columns(
        on_topic=pl.col("dest").is_in(progress.topics)
        | named_topic
        | _SUB.is_not_null().any().over("message"),
        unnamed_dead_letter=unnamed("dead_letters"),
        warm_unnamed_dead_letter=unnamed("warm_dead_letters"),
    )
    on_topic = pl.col("on_topic")
    return claims.with_columns(
        owed=~on_topic | pl.col("in_term").fill_null(False), unnamed_on_topic=on_topic & _SUB.is_null()
    )


def _with_overdue(partition: Partition, claims: pl.DataFrame, progress: Progress) -> pl.DataFrame:
    claims = claims.hstack(partition.at(claims["message"], "drained")).with_row_index("number")
    claims = claims.with_columns(
        clock=progress.clocks.gather(partition.events["file"].gather(claims["sent_at"]))
    )
    blind = (
        claims.lazy()
        .join(progress.blind_spots.lazy(), ("dest", "sub"), nulls_equal=True)
        .filter(pl.col("since") < pl.col("last_sent"), pl.col("until") > _SENT)
        .group_by("number")
        .agg(pl.col("blind").min())
        .collect(engine="streaming")
    )
    claims = claims.join(blind, "number", "left").join(
        progress.newest, ("dest", "sub", "clock"), "left", nulls_equal=True
    )
    overtaken = pl.col("newest_consumed") - pl.col("last_sent") > pl.lit(progress.settle, pl.Int64)
    claims = claims.with_columns(overtaken=overtaken.fill_null(False))
    # Unsubscribing discards the backlog, so a drain after it proves nothing.
    drained = pl.col("drained") & pl.col("unsubscribed").is_null().or_(~pl.col("unsubscribed"))
    return claims.with_columns(overdue=drained | (pl.col("overtaken") & pl.col("blind").is_null()))
