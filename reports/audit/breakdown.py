"""The queries behind the summary. Each returns a bounded number of rows, whatever the size of the log."""

from typing import Any, NamedTuple

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F

from onemaster.reports.audit import sql
from onemaster.reports.audit.classification import UNOWED
from onemaster.reports.audit.tally import SEND_OK
from onemaster.reports.history.classes import VIOLATIONS
from onemaster.reports.history.events import MICROSECONDS

MAX_BUCKETS = 300
MAX_CELLS = 5000
MAX_CHANGES = 2000
SAMPLES_PER_CLASS = 10
MAX_SAMPLE_EVENTS = 40

_ROUND_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400)


class Cells(NamedTuple):
    """Rows of `class`, `messages`, `first` and `last`, with the columns that each list is named for."""

    by_class: list[Row]
    by_dest: list[Row]
    by_node: list[Row]
    by_bucket: list[Row]
    by_bucket_and_dest: list[Row]


def bucket_seconds(earliest: int, latest: int) -> int:
    least = (latest - earliest) // MICROSECONDS // (MAX_BUCKETS - 2) + 1
    return next((seconds for seconds in _ROUND_SECONDS if seconds >= least), -(-least // 86400) * 86400)


def count_cells(messages: DataFrame, parts: DataFrame, seconds: int) -> Cells:
    folded = parts.where("folded").selectExpr("dest", "node", "'ok'", "first", "times")
    outcomes = sql.select(
        messages.selectExpr("dest", "node", "class", "ts", "1L AS messages").union(folded),
        "*",
        bucket=f"ts DIV {seconds * MICROSECONDS}",
    )
    keys = ["bucket", "dest", "node"]
    groupings = [[], ["dest"], ["node"], ["bucket"], ["bucket", "dest"]]
    cube = outcomes.groupingSets([["class", *grouping] for grouping in groupings], "class", *keys).agg(
        *map(F.expr, ("grouping_id() AS left_out", "sum(messages) messages", "min(ts) first", "max(ts) last"))
    )
    worst_first = f"{sql.one_of('class', VIOLATIONS)} DESC, messages DESC, class, bucket, dest, node"
    ranked = sql.select(cube, "*", rank=f"row_number() OVER (PARTITION BY left_out ORDER BY {worst_first})")
    rows = ranked.where(f"rank <= {MAX_CELLS}").collect()

    def rows_of(grouping: list[str]) -> list[Row]:
        left_out = sum(1 << bit for bit, key in enumerate(reversed(keys)) if key not in grouping)
        return [row for row in rows if row.left_out == left_out]

    return Cells(*map(rows_of, groupings))


def node_changes(parts: DataFrame) -> list[Row]:
    """The first moments at which a destination's confirmations come from another node than before."""
    confirming = sql.select(
        parts.where(f"kind = {SEND_OK} AND node IS NOT NULL"), "*", second=f"first DIV {MICROSECONDS}"
    )
    spells = sql.aggregate(
        confirming.repartition("dest"),
        ("dest", "node", "second"),
        ts="min(first)",
        last="max(if(folded, last, first))",
    )
    order = "OVER (PARTITION BY dest ORDER BY ts, node)"
    paired = sql.select(spells, "dest", "node", "ts", old=f"lag(node) {order}", old_last=f"lag(last) {order}")
    return paired.where("old != node").orderBy("ts", "dest").limit(MAX_CHANGES + 1).collect()


def sample_messages(messages: DataFrame) -> list[dict[str, Any]]:
    """The earliest few of each class but `ok`."""
    ranked = sql.select(
        messages.where(f"class NOT IN ('ok', '{UNOWED}')"),
        "*",
        rank="row_number() OVER (PARTITION BY class ORDER BY ts, dest, id, sub)",
    )
    rows = sql.select(
        ranked.where(f"rank <= {SAMPLES_PER_CLASS}"),
        "class",
        "dest",
        "id",
        "sub",
        "ts",
        "node",
        events=f"slice(events, 1, {MAX_SAMPLE_EVENTS})",
    ).collect()
    return [row.asDict(recursive=True) for row in rows]
