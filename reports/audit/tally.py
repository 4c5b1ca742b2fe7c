"""The one pass over all events: parse once, shuffle once, and keep little.

A *part* stands for the events of one kind, of one message, that share a node, a subscription and their
flags. So a message repeated without end is still a few rows. Plainly sound messages, nearly all of a real
log, can be *folded* further, into one part a second that counts their confirmations.
"""

from typing import Any

from pyspark.sql import DataFrame

from onemaster.reports.audit import jvm, sql
from onemaster.reports.history.spelling import MESSAGE_EVENTS

KIND_OF = {name: number for number, name in enumerate(MESSAGE_EVENTS)}
SEND, SEND_OK, SEND_FAIL, DELIVER, ACK, ACK_OK, ACK_FAIL = KIND_OF.values()
PACKED = "packed"
"""A column that only `tally_and_fold` takes: a block of events, beside which the other columns are void."""
_KEYS = ("dest", "id", "sub", "node", "dlq", "cold", "aside", "kind")
_NO_KIND = -1
_PARTITIONS_PER_TASK = 16
_FOLD_OUTPUT = (
    "dest binary, id binary, sub binary, node binary, dlq boolean, cold boolean, aside binary, kind int, "
    "second long, times long, first long, last long, events long, earliest long, latest long, "
    "has_acks boolean, sent long"
)


def tally(events: DataFrame) -> DataFrame:
    """Events, as formats.rows gives them, to parts."""
    return sql.select(
        sql.aggregate(events, _KEYS, times="count(*)", first="min(ts)", last="max(ts)"),
        *_KEYS,
        folded="false",
        times="times",
        first="first",
        last="last",
        events="times",
        earliest="first",
        latest="last",
        has_acks=f"kind IN ({ACK}, {ACK_OK})",
        sent="cast(NULL AS bigint)",
    )


def tally_and_fold(events: DataFrame, partitions: int, *, auto_ack: bool) -> DataFrame:
    """The same, but the messages that were confirmed once and consumed once are folded.

    They are `ok`, unless their destination proves to have subscriptions or `auto_ack` proves wrong:
    `Facts.allows_folding` says so afterwards.
    """
    spark = events.sparkSession
    plain = sql.select(
        events,
        *_KEYS[:-1],
        kind=f"coalesce(kind, {_NO_KIND})",
        ts="coalesce(ts, 0)",
        packed=PACKED if PACKED in events.columns else "cast(NULL AS binary)",
    )
    blocks = jvm.internal_rows(plain).mapPartitionsToPair(jvm.new(spark, "Scatter").over(partitions))
    java: Any = spark._jvm
    blocks = blocks.partitionBy(java.org.apache.spark.HashPartitioner(partitions))
    # Every partition folds the same seconds, so a task that takes several gives far fewer rows.
    cores = spark.sparkContext.defaultParallelism
    blocks = blocks.coalesce(cores * max(1, partitions // (cores * _PARTITIONS_PER_TASK)))
    rows = blocks.mapPartitions(jvm.new(spark, "Fold").assumingAutoAck(auto_ack))
    pieces = jvm.frame_of(spark, rows, _FOLD_OUTPUT)
    merged = sql.aggregate(
        pieces,
        (*_KEYS, "second"),
        times="sum(times)",
        first="min(first)",
        last="max(last)",
        events="sum(events)",
        earliest="min(earliest)",
        latest="max(latest)",
        has_acks="max(has_acks)",
        sent="max(sent)",
    )
    return sql.select(
        merged,
        *("dlq", "cold", "times", "first", "last", "events", "earliest", "latest", "has_acks"),
        **{name: f"cast({name} AS string)" for name in ("dest", "id", "sub", "node", "aside")},
        kind=f"nullif(kind, {_NO_KIND})",
        folded="second IS NOT NULL",
        sent="if(second IS NULL, NULL, sent)",
    )
