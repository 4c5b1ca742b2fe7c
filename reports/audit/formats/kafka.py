"""The output of Kafka's VerifiableProducer and VerifiableConsumer."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit.base import sql
from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats.json_values import json_objects
from onemaster.reports.audit.formats.layout import Head, SparkLayout
from onemaster.reports.audit.formats.lines import read_lines
from onemaster.reports.audit.formats.rows import event_rows

MAX_OFFSETS_IN_A_BATCH = 1_000_000
# A consumer may tell of a read before the producer tells of the send.
_READ_AHEAD_MICROSECONDS = 1_000_000

_SUCCESS, _ERROR, _RECORD, _BATCH = (
    "producer_send_success",
    "producer_send_error",
    "record_data",
    "records_consumed",
)
_NAMES = {_SUCCESS, _ERROR, _RECORD, _BATCH, "tool_data", "offsets_committed"}
_NAMES |= {"startup_complete", "shutdown_complete", "partitions_assigned", "partitions_revoked"}
_TYPES = {"timestamp": "bigint", "partition": "int", "offset": "bigint"}
_TYPES |= dict.fromkeys(("name", "value", "topic"), "string")
_SPANS = "array<struct<topic: string, partition: int, minOffset: bigint, maxOffset: bigint>>"


@dataclass(frozen=True)
class Kafka(SparkLayout):
    name = "kafka"
    records_acks = True
    reads_in_batches = True

    def notes(self, reading: Reading) -> list[str]:
        return [
            "Kafka: the first read of a value at an offset counts as a confirmed consumption, so a value at "
            "two offsets is duplicated and an offset read twice is redelivered. Only a consumer run with "
            "--verbose shows stored duplicates. A send error leaves its message in doubt."
        ]

    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        # The tools' own logging shares the stream; only what begins like a record must parse as one.
        lines = read_lines(spark, files).where(sql.matches("line", r'^\s*\{|"name"\s*:'))
        # from_json stops in silence after a line's first object, but not inside a list.
        texts = ", ".join(f"{key}: string" for key in (*_TYPES, "partitions"))
        listed = f"from_json(concat('[', line, ']'), 'array<struct<{texts}>>')"
        parsed = sql.select(sql.select(lines, "*", all=listed), "*", one="if(size(all) = 1, all[0], NULL)")
        typed = ", ".join(f"try_cast(one.{key} AS {kind}) AS {key}" for key, kind in _TYPES.items())
        record = f"struct({typed}, from_json(one.partitions, '{_SPANS}') AS partitions)"
        return event_rows(_events(_by_offset(_offsets(sql.select(parsed, "*", record=record)))))


def _offsets(records: DataFrame) -> DataFrame:
    """A row for each offset. Without --verbose, the ranges of a batch are all that a consumer tells."""
    ranged = sql.select(
        records, "*", span=f"explode_outer(if(record.name = '{_BATCH}', record.partitions, NULL))"
    )
    sane = f"span.maxOffset - span.minOffset BETWEEN 0 AND {MAX_OFFSETS_IN_A_BATCH}"
    placed = "topic IS NOT NULL AND partition IS NOT NULL AND offset IS NOT NULL"
    rows = sql.select(
        ranged,
        "file",
        "record.name",
        "record.value",
        line="left(line, 200)",
        ts="try_multiply(record.timestamp, 1000)",
        topic="coalesce(span.topic, record.topic)",
        partition="coalesce(span.partition, record.partition)",
        offset=f"explode(if({sane}, sequence(span.minOffset, span.maxOffset), array(record.offset)))",
        empty_batch=f"record.name = '{_BATCH}' AND size(record.partitions) <=> 0",
    )
    problem = sql.case(
        ("name IS NULL", "'it is not a record of the verifiable tools'"),
        (
            f"name IN {_SUCCESS, _RECORD, _BATCH} AND NOT empty_batch AND NOT ({placed})",
            "'it has no usable offset'",
        ),
    )
    return sql.select(rows, "*", problem=problem)


def _by_offset(rows: DataFrame) -> DataFrame:
    place = "PARTITION BY topic, partition, coalesce(offset, ts)"
    so_far = f"{place} ORDER BY ts RANGE BETWEEN UNBOUNDED PRECEDING AND {_READ_AHEAD_MICROSECONDS} FOLLOWING"
    confirmed = f"value, if(name = '{_SUCCESS}', ts, NULL)"
    valued = sql.select(
        rows,
        "*",
        verbose=f"max(name = '{_RECORD}') OVER ({place})",
        # If two values were confirmed at one offset, the log was cut back. A read got the latest by then.
        stored=f"coalesce(max_by({confirmed}) OVER ({so_far}), min_by({confirmed}) OVER ({place}))",
    )
    same_value = f"{place}, name, if(name = '{_BATCH}', stored, value)"
    return sql.select(valued, "*", read_number=f"row_number() OVER ({same_value} ORDER BY ts)")


def _events(rows: DataFrame) -> DataFrame:
    read = f"name = '{_RECORD}' OR (name = '{_BATCH}' AND NOT verbose AND stored IS NOT NULL)"
    names = sql.case(
        ("problem IS NOT NULL", "array('other')"),
        (f"name = '{_SUCCESS}'", "array('send', 'send_ok')"),
        (f"name = '{_ERROR}'", "array('send')"),
        (read, "if(read_number = 1, array('deliver', 'ack_ok'), array('deliver'))"),
        (f"name = '{_BATCH}' AND verbose", "array()"),
        otherwise="array('other')",
    )
    return sql.select(
        sql.select(rows, "*", event=f"explode({names})"),
        "file",
        "line",
        "ts",
        "event",
        "problem",
        id=f"if(event = 'other', NULL, if(name = '{_BATCH}', stored, value))",
        dest="topic",
    )


def recognise(head: Head, reading: Reading) -> Kafka | None:
    for record in json_objects(head.lines):
        if "timestamp" in record and str(record.get("name")) in _NAMES:
            return Kafka()
    return None
