"""Counts the events of one partition, and asks `class_of` about each distinct set of counts.

A *claim* is one message, as one queue or subscription sees it. A message's number is its first event's row.
"""

from functools import lru_cache

import polars as pl

from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.facts import IS_READ, Facts
from onemaster.reports.history.classes import SURPLUSES, Reads, Sends, Tally, class_of

_KIND, _ROW, _TS = pl.col("kind"), pl.col("row"), pl.col("ts")
_WARM = [f"warm_{name}" for name in Reads._fields]
_COUNTS = [*Sends._fields, *Reads._fields, *_WARM]
_FLAGS = Tally._fields[3:]
_TIE_BREAKS = 2048  # a time takes 52 bits


def _is(kind: int) -> pl.Expr:
    return _KIND & kind > 0


class Partition:
    def __init__(self, rows: pl.DataFrame, facts: Facts) -> None:
        self.facts, routes = facts, facts.routes
        numbers = pl.int_range(routes.height, dtype=pl.UInt32, eager=True)
        rows = rows.with_columns(
            route=pl.col("tag").replace_strict(routes["tag"], numbers, return_dtype=pl.UInt32)
        )
        rows = rows.sort(_TS * _TIE_BREAKS + pl.col("route") % _TIE_BREAKS).with_row_index("row")
        events = rows.hstack(routes.select("kind", "dlq", "cold", "dest_number", "sub_number")[rows["route"]])
        self.events = events.with_columns(message=_ROW.first().over("dest_number", "id"))
        self.repeats = self._repeats()
        """The events that another file has too, each with that `original` file."""
        self.counted = self.events
        if self.repeats.height:
            self.counted = self.events.filter(~_ROW.is_in(self.repeats["row"].implode()))
        self.sends, self.reads = self._sends(), self._reads()

    def at(self, rows: pl.Series, *names: str) -> pl.DataFrame:
        """Columns of these events, or of their routes."""
        routes = self.events["route"].gather(rows)
        return pl.DataFrame(
            self.events[name].gather(rows) if name in self.events else self.facts.routes[name].gather(routes)
            for name in names
        )

    def _repeats(self) -> pl.DataFrame:
        same = ("message", "ts", "tag", "client")
        beside_its_like = (_TS.shift() == _TS) | (_TS.shift(-1) == _TS)
        alike = self.events.select("row", "file", *same).filter(beside_its_like)
        alike = alike.filter(pl.struct(same).hash().is_duplicated())
        # What one file holds twice happened twice.
        nth = alike.with_columns(nth=_ROW.rank("ordinal").over(*same, "file"))
        return nth.with_columns(original=pl.col("file").min().over(*same, "nth")).filter(
            pl.col("file") != pl.col("original")
        )

    def _sends(self) -> pl.DataFrame:
        sends = (
            self.counted.lazy()
            .filter(~IS_READ)
            .with_columns(
                **{name: _is(kinds.BITS[name]).cast(pl.UInt32) for name in Sends._fields},
                attempted=pl.when(_is(kinds.SEND)).then(_TS),
                confirmed=pl.when(_is(kinds.SEND_OK)).then(_TS),
                confirmation=pl.when(_is(kinds.SEND_OK)).then(_ROW),
                first_sent=pl.when(_is(kinds.SEND | kinds.SEND_OK)).then(_TS),
            )
            .group_by("message")
            .agg(
                pl.col(Sends._fields).sum(),
                pl.col("first_sent", "confirmation", "row").min(),
                pl.col("attempted", "confirmed").max(),
            )
        )
        return sends.select(
            "message",
            *Sends._fields,
            "first_sent",
            last_sent=pl.coalesce("attempted", "confirmed"),
            sent_at=pl.coalesce("confirmation", "row"),
        ).collect()

    def _reads(self) -> pl.DataFrame:
        dlq = pl.col("dlq")
        counts = {name: _is(kinds.BITS[name]) for name in Reads._fields[:4]}
        counts |= {"dead_letters": dlq, "live_deliveries": _is(kinds.DELIVER) & ~dlq}
        has_cold = self.facts.routes["cold"].any()
        if has_cold:
            counts |= {f"warm_{name}": count & ~pl.col("cold") for name, count in counts.items()}
        reads = (
            self.counted.lazy()
            .filter(IS_READ)
            .with_columns(count.cast(pl.UInt32).alias(name) for name, count in counts.items())
            .group_by("message", "sub_number")
            .agg(pl.col(*counts).sum(), first_read=_ROW.min(), read_at=_ROW.max())
            # A receive that no span of `process` follows is a delivery all the same.
            .with_columns(pl.col("deliver").clip((pl.sum_horizontal(Reads._fields) == 0).cast(pl.UInt32)))
            .collect()
        )
        if not has_cold:
            reads = reads.with_columns(pl.col(name).alias(f"warm_{name}") for name in Reads._fields)
        return reads.hstack(self.at(reads["read_at"], "sub", "auto_ack", "subscribed")).drop("sub_number")

    def with_sends(self, claims: pl.DataFrame) -> pl.DataFrame:
        joined = claims.join(self.sends, "message", "left")
        return joined.hstack(self.at(joined["message"], "dest", "id", "started"))

    def placed(self, claims: pl.DataFrame) -> pl.DataFrame:
        """A surplus is placed where it was consumed; everything else, where it was sent."""
        place = (
            pl.when(pl.col("class").is_in(SURPLUSES))
            .then("read_at")
            .otherwise(pl.coalesce("sent_at", "read_at"))
        )
        return self.with_nodes(claims.hstack(self.at(claims.select(place).to_series(), "ts", "node", "file")))

    def with_nodes(self, events: pl.DataFrame) -> pl.DataFrame:
        """An event that names no node was on the one that its log had last connected to."""
        if self.facts.connects.is_empty() or not events["node"].has_nulls():
            return events
        in_order = events.with_columns(log=self.facts.logs.gather(events["file"])).sort("ts")
        connects = self.facts.connects.select("ts", "log", connected="node")
        joined = in_order.join_asof(connects, on="ts", by="log", check_sortedness=False)
        return joined.with_columns(pl.col("node").fill_null(pl.col("connected"))).drop("log", "connected")


def with_classes(claims: pl.DataFrame) -> pl.DataFrame:
    """Adds `class`, and `consumed`, to claims that have the counts and the flags of a Tally."""
    tallies = claims.select(pl.col(_COUNTS).fill_null(0), pl.col(_FLAGS).fill_null(False))
    keys = tallies.hash_rows()
    distinct = keys.arg_unique()
    answers = [_answer(row) for row in tallies[distinct].iter_rows()]
    table = pl.DataFrame(answers, {"class": pl.String, "consumed": pl.Boolean}, orient="row")
    numbers = pl.int_range(len(distinct), dtype=pl.UInt32, eager=True)
    return claims.with_columns(table[keys.replace_strict(keys[distinct], numbers, return_dtype=pl.UInt32)])


@lru_cache(maxsize=2**14)
def _answer(row: tuple[int, ...]) -> tuple[str, bool]:
    sends, reads, warm_reads = Sends(*row[:3]), Reads(*row[3:9]), Reads(*row[9:15])
    tally = Tally(sends, reads, warm_reads, *map(bool, row[15:]))
    return class_of(tally), reads.acked(tally.auto_ack)
