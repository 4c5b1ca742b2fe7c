"""The small tables that tasks send to the driver. Each adds up in any order and number of steps."""

from collections.abc import Callable, Iterable

import polars as pl

from onemaster.reports.history.events import MICROSECONDS
from onemaster.reports.history.reading import HistoryError

Ledger = dict[str, pl.DataFrame]

ROUTE = ("dest", "sub", "node", "kind", "dlq", "cold")
"""All that an event says but its id and its time. A log has few, so events carry only a `tag` for theirs."""
MAX_ROUTES = 2_000_000
MAX_ASIDES = 100_000
SAMPLES_PER_CLASS = 10
_MANY_ROWS = 200_000

_SPAN = pl.col("first").min(), pl.col("last").max()


def add_up(ledgers: Iterable[Ledger]) -> Ledger:
    pieces: dict[str, list[pl.DataFrame]] = {}
    for ledger in ledgers:
        for name, table in ledger.items():
            pieces.setdefault(name, []).append(table)
            if len(pieces[name]) > 100:
                pieces[name] = [_SUMS[name](pl.concat(pieces[name]))]
    return {name: _SUMS[name](pl.concat(tables)) for name, tables in pieces.items()}


def _by(keys: Iterable[str], *sums: pl.Expr) -> Callable[[pl.DataFrame], pl.DataFrame]:
    return lambda table: table.group_by(*keys).agg(*sums).select(table.columns)


def _limited(table: pl.DataFrame, most: int, what: str) -> pl.DataFrame:
    if table.height > most:
        raise HistoryError(
            f"the log has over {most:,} {what}. Audit it in pieces, "
            "or check that each field names the right column."
        )
    return table


def _traffic(table: pl.DataFrame) -> pl.DataFrame:
    summed = _by(("log", "tag", *ROUTE), pl.col("events").sum(), pl.col("id").min(), *_SPAN)(table)
    return _limited(summed, MAX_ROUTES, "combinations of a log, a destination, a node and an event")


def _spells(table: pl.DataFrame) -> pl.DataFrame:
    """Stretches in which a node confirmed sends with no pause of a second; of more, if they are many."""
    keys, pause = ("log", "dest", "node"), MICROSECONDS
    while True:
        table = table.sort(*keys, "first")
        begins = (pl.col("first") - pl.col("last").cum_max().shift().over(keys) > pause).fill_null(True)
        spells = table.group_by(*keys, spell=begins.cum_sum()).agg(*_SPAN, pl.col("sends").sum())
        table = spells.select(table.columns)
        if table.height <= _MANY_ROWS or pause > 3600 * MICROSECONDS:
            return table
        pause *= 4


def _surges(table: pl.DataFrame) -> pl.DataFrame:
    add = _by(("class", "slot", "dest", "node"), pl.col("messages").sum(), *_SPAN)
    table = add(table)
    for detail in ("dest", "node"):
        if table.height > _MANY_ROWS:
            table = add(table.with_columns(pl.lit(None, pl.String).alias(detail)))
    return table


def earliest_of_each_class(messages: pl.DataFrame) -> pl.DataFrame:
    in_order = messages.sort("ts", "dest", "id", "sub")
    return in_order.filter(pl.int_range(pl.len()).over("class") < SAMPLES_PER_CLASS)


_MESSAGES = pl.col("messages").sum()
_SUMS: dict[str, Callable[[pl.DataFrame], pl.DataFrame]] = {
    # From the lines.
    "files": _by(("file", "kind"), pl.col("lines").sum(), *_SPAN),
    "traffic": _traffic,
    "spells": _spells,
    "unreadable": _by(("file", "problem"), pl.col("lines").sum(), pl.col("line").min()),
    "unknown": lambda table: table.unique().sort("name").filter(pl.int_range(pl.len()).over("file") < 10),
    "controls": lambda table: _limited(table.unique(), MAX_ASIDES, "starts, ends and subscription events"),
    "connects": lambda table: table.unique().sort("ts", "log", "node").head(MAX_ASIDES),
    "hashing": lambda table: table.unique(),
    # From the messages.
    "repeats": _by(("file", "original"), pl.col("events").sum()),
    "readers": _by(
        ("dest", "sub", "sent_in", "read_in"),
        _MESSAGES,
        pl.col("oldest", "least_lag").min(),
        pl.col("newest", "newest_consumed", "last_read").max(),
        pl.col("lag").median().cast(pl.Int64),
    ),
    "strays": _by(("log", "dest", "is_read"), _MESSAGES, pl.col("events").sum(), pl.col("id").min()),
    "near": _by(
        ("log", "dest", "read_log", "read_dest", "other_case"),
        _MESSAGES,
        pl.col("id", "read_id").sort_by("id").first(),
    ),
    "places": _by(("class", "dest", "node"), _MESSAGES),
    "buckets": _by(("class", "bucket"), _MESSAGES),
    "surges": _surges,
    "unseen": _by(("class", "blind", "overtaken"), _MESSAGES),
    "samples": earliest_of_each_class,
}
