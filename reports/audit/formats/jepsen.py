"""A Jepsen queue test's history.edn, one operation a line."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from onemaster.reports.audit.base import sql
from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats.layout import Head, SparkLayout
from onemaster.reports.audit.formats.lines import is_blank, read_lines
from onemaster.reports.audit.formats.rows import NO_TEXT, event_rows

MAX_NESTING = 16

# EDN as a pattern, so that no Python runs on the executors. It never backtracks.
_GAP = r"[\s,]*+"
_TAG = r"(?:#[\w./-]*+\s*+)?+"
_SCALAR = r'"(?:[^"\\]++|\\.)*+"|(?:[^\s,"\\\[\](){}]|\\.)++'
_FORM = reduce(
    lambda inner, _: rf"(?>{_TAG}(?:{_SCALAR}|[\[({{](?:{_GAP}{inner})*+{_GAP}[\])}}]))",
    range(MAX_NESTING),
    f"(?>{_SCALAR})",
)
_LIST = r"(?:[\[(]|#\{)"
_LISTED = sql.matches("value", f"^{_LIST}")
_OPEN = rf"^\s*+\[?\s*+{_TAG}\{{"
_OPERATION = rf"{_OPEN}(?:{_GAP}{_FORM}{_GAP}{_FORM})*+{_GAP}\}}{_GAP}\]?\s*$"


@dataclass(frozen=True)
class Jepsen(SparkLayout):
    name = "jepsen"
    records_acks = True
    reads_in_batches = True

    def notes(self, reading: Reading) -> list[str]:
        return [
            "Jepsen: an :ok dequeue, or an element of an :ok drain, counts as a confirmed consumption, and a "
            "completed drain makes the history whole. A :fail enqueue that is dequeued is a phantom. Times "
            "count from the start of the test."
        ]

    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        lines = read_lines(spark, files).where(f"NOT {is_blank('line')} AND trim(line) NOT IN ('[', ']')")
        operations = sql.select(
            lines,
            "*",
            type=_entry("type"),
            f=_entry("f"),
            value=f"nullif({_entry('value')}, 'nil')",
            index=f"try_cast({_entry('index')} AS bigint)",
            ts=f"coalesce(try_cast({_entry('time')} AS bigint) DIV 1000, 0)",
            # Every test counts its values from 0, so each history is a queue of its own.
            dest="'jepsen-queue'" if len(files) == 1 else "file",
        )
        return event_rows(_events(_with_batches(operations))).union(event_rows(_bounds(operations)))


def _entry(key: str) -> str:
    """At the top level only: an :error may hold a :type and a :value of its own."""
    wanted = rf":{key}[\s,]"
    return sql.extract(
        "line", rf"{_OPEN}(?:{_GAP}(?!{wanted}){_FORM}{_GAP}{_FORM})*+{_GAP}{wanted}{_GAP}({_FORM})"
    )


def _with_batches(operations: DataFrame) -> DataFrame:
    """A dequeue that returns a list has taken each element, unless its test's messages are lists."""
    # This is a pass of its own over the input, so a cheap test spares most lines the full parse.
    worth_parsing = sql.matches("line", rf":value{_GAP}{_LIST}")
    lists = operations.where(f"{worth_parsing} AND f = ':enqueue' AND {_LISTED}")
    marked = operations.join(F.broadcast(sql.aggregate(lists, ["file"], lists="count(*)")), "file", "left")
    return sql.select(marked, "*", batch=f"f = ':drain' OR (f = ':dequeue' AND lists IS NULL AND {_LISTED})")


def _problem() -> str:
    return sql.case(
        (
            f"NOT {sql.matches('line', _OPERATION)} OR type IS NULL OR f IS NULL",
            "'it is not one EDN operation'",
        ),
        ("f = ':drain' AND type = ':info'", "'a drain crashed, so what it took is unknown'"),
        (f"f = ':drain' AND type = ':ok' AND NOT {_LISTED}", "'its drain has no list'"),
    )


def _events(operations: DataFrame) -> DataFrame:
    event = sql.case(
        ("f = ':enqueue' AND type = ':invoke'", "'send'"),
        ("f = ':enqueue' AND type = ':ok'", "'send_ok'"),
        ("f = ':enqueue' AND type = ':fail'", "'send_fail'"),
        ("f IN (':dequeue', ':drain') AND type = ':ok' AND element IS NOT NULL", "'ack_ok'"),
        otherwise="'other'",
    )
    inside = f"regexp_replace(value, {sql.text('^#?.|.$')}, '')"
    drained = f"regexp_extract_all({inside}, {sql.text(_FORM)}, 0)"
    elements = f"if(batch AND problem IS NULL, {drained}, array(value))"
    checked = sql.select(
        operations,
        "file",
        "ts",
        "type",
        "f",
        "value",
        "dest",
        "batch",
        problem=_problem(),
        line="left(line, 200)",
    )
    named = sql.select(sql.select(checked, "*", element=f"explode_outer({elements})"), "*", event=event)
    return sql.select(
        named, "*", id="""if(event = 'other', NULL, regexp_replace(element, '^"(.*)"$', '$1'))"""
    )


def _bounds(operations: DataFrame) -> DataFrame:
    """Drained if every drain returned, after the last enqueue; whole if it also has its first operation."""
    # What an unreadable drain took is unknown, so it has not returned.
    returned = f"if(f = ':drain' AND type = ':ok', {_problem()} IS NULL, false)"
    drains = sql.aggregate(
        sql.select(operations, "*", returned=returned),
        ("file", "dest"),
        open="count_if(f = ':drain' AND type = ':invoke') > count_if(returned)",
        ts="max(if(returned, ts, NULL))",
        last_enqueue="coalesce(max(if(f = ':enqueue' AND type = ':invoke', ts, NULL)), 0)",
        first_index="coalesce(min(index), 0)",
    )
    return sql.select(
        drains.where("NOT open AND ts >= last_enqueue"),
        "file",
        "ts",
        "dest",
        event="explode(if(first_index = 0, array('start', 'end'), array('end')))",
        scope="dest",
        drained="'true'",
        id=NO_TEXT,
        line=NO_TEXT,
    )


def recognise(head: Head, reading: Reading) -> Jepsen | None:
    operation = re.compile(rf"{_OPEN}.*:f\s+:(?:enqueue|dequeue|drain)\b")
    return Jepsen() if any(operation.match(line[:2000]) for line in head.lines) else None
