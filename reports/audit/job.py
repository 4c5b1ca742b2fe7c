"""The audit from end to end. Spark spreads the work and shuffles the events; Polars works in its tasks.

scan the lines -> shuffle by id -> survey each partition -> judge what is left -> summarise
"""

import os
import pickle
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any

import polars as pl
from pyspark import RDD, SparkContext, StorageLevel
from pyspark.sql import DataFrame

from onemaster.reports.audit import fit, scanning, tasks
from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.base.options import Judging, Reading
from onemaster.reports.audit.facts import Scanned
from onemaster.reports.audit.formats.records import to_events
from onemaster.reports.audit.formats.tables import Parquet, table_records
from onemaster.reports.audit.inputs import Input
from onemaster.reports.audit.judging import Judged, Progress
from onemaster.reports.audit.ledger import Ledger, add_up
from onemaster.reports.audit.output import Output
from onemaster.reports.audit.refusals import require_events
from onemaster.reports.audit.summary import summarise, unreadable_files
from onemaster.reports.audit.survey import survey
from onemaster.reports.history.reading import HistoryError

_BYTES_PER_PARTITION = 64 * 2**20
_PARTITIONS_PER_JUDGE = 8
_MAX_PARTITIONS = 20_000
_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"
_MESSAGES_SCHEMA = (
    "dest string, id string, sub string, class string, ts long, node string, events array<struct<"
    "ts: long, event: string, node: string, dlq: boolean, cold: boolean, count: long, last_ts: long>>"
)


class _Shuffled:
    """All events, a message's in one partition. One more, the last, has the ledgers of the lines."""

    def __init__(self, blocks: "RDD[tuple[int, bytes]]", partitions: int) -> None:
        self.context, self.partitions = blocks.context, partitions
        self.blocks = blocks.partitionBy(partitions + 1, int).values()

    def scanned(self, inputs: Sequence[Input], judging: Judging) -> Scanned:
        nothing = to_events(pl.DataFrame(schema={"line": pl.String}), Reading(), inputs[0].calendar)
        empty = scanning.scan(inputs[0], nothing, False)[1]
        with tasks.refusals_of_tasks():
            ledgers = self.context.runJob(self.blocks, iter, [self.partitions])
        return Scanned(add_up(chain([empty], map(pickle.loads, ledgers))), inputs, drained=judging.drained)

    def rows(self) -> "RDD[pl.DataFrame]":
        last = self.partitions
        return self.blocks.mapPartitionsWithIndex(
            lambda at, blocks: [] if at == last else [scanning.unpack(blocks)]
        )


def audit(
    spark: SparkContext, inputs: Sequence[Input], judging: Judging, output: Output | None = None
) -> dict[str, Any]:
    partitions = _partitions(spark, sum(each.file.text_size for each in inputs))
    scatter = partial(scanning.scatter, partitions=partitions, ignore_id_case=judging.ignore_id_case)
    with ExitStack() as cleanup:
        shuffled = _Shuffled(tasks.read_inputs(spark, inputs, scatter, cleanup), partitions)
        scanned = shuffled.scanned(inputs, judging)
        require_events(spark, scanned)
        facts = scanned.facts

        def look(rows: pl.DataFrame) -> tuple[Ledger, bytes]:
            ledger, left = survey(rows, facts)
            return ledger, scanning.pack(left)

        surveyed = shuffled.rows().map(look).persist(StorageLevel.DISK_ONLY)
        cleanup.callback(surveyed.unpersist)
        ledger = add_up(spark.runJob(surveyed, lambda pairs: [pair[0] for pair in pairs], range(partitions)))
        skews = fit.skews(scanned, ledger["readers"])
        progress = Progress.of(scanned, ledger["readers"], judging.settle, skewed=bool(skews))

        def judge(pairs: Iterable[tuple[Ledger, bytes]]) -> Iterator[Judged]:
            return (Judged(rows, facts, progress) for rows in scanning.gathered(pair[1] for pair in pairs))

        # Little is left as a rule. If all is, a task's messages must still fit in the driver.
        fewer = max(min(partitions, spark.defaultParallelism), partitions // _PARTITIONS_PER_JUDGE)
        judged = surveyed.coalesce(fewer).mapPartitions(judge)
        ledgers = judged.mapPartitions(lambda each: [add_up(one.ledger() for one in each)]).collect()
        summary = summarise(scanned, add_up([ledger, *ledgers]), skews, judging)
        if output:
            output.write(spark, judged.map(lambda each: each.messages(with_ok=False)), summary)
        return summary


def classify_frame(events: DataFrame, judging: Judging) -> DataFrame:
    spark, name = events.sparkSession, "the DataFrame"
    context = spark.sparkContext
    if str(context.master).startswith("local") and "PYSPARK_PYTHON" not in os.environ:
        context.pythonExec = sys.executable  # the python3 on PATH may not have onemaster
    inputs = [Input(0, LogFile(name, "", 0), Parquet(None), Reading(), log_name=name)]
    records = table_records(events, Reading(), name)
    partitions = max(2 * records.rdd.getNumPartitions(), _partitions(context, 0))
    scatter = partial(scanning.scatter, partitions=partitions, ignore_id_case=False)
    shuffled = _Shuffled(tasks.read_records(records, inputs, scatter), partitions)
    scanned = shuffled.scanned(inputs, judging)
    unreadable = unreadable_files(scanned)
    if (lines := sum(entry["lines"] for entry in unreadable)) > judging.allow_unreadable:
        worst = unreadable[0]
        raise HistoryError(
            f"{lines:,} rows are unreadable, most because {worst['reason']}: {worst['example']}"
        )
    facts = scanned.facts
    readers = add_up(shuffled.rows().map(lambda rows: survey(rows, facts)[0]).collect())["readers"]
    progress = Progress.of(scanned, readers, judging.settle, skewed=False)

    def decode(batches: Iterable[Any]) -> Iterator[Any]:
        for block in (block for batch in batches for block in batch[0].to_pylist()):
            yield from tasks.as_spark_takes(pl.read_ipc_stream(block))

    blocks = shuffled.rows().map(
        lambda rows: (scanning.pack(Judged(rows, facts, progress).messages(with_ok=True)),)
    )
    return spark.createDataFrame(blocks, "block binary").mapInArrow(decode, _MESSAGES_SCHEMA)


def _partitions(spark: SparkContext, text_bytes: int) -> int:
    """Sized from the input. The user may ask for more but not fewer: a task holds its events in memory."""
    needed, cores = text_bytes // _BYTES_PER_PARTITION + 1, spark.defaultParallelism
    sized = 1 if text_bytes < _BYTES_PER_PARTITION // 8 else min(-(-needed // cores) * cores, _MAX_PARTITIONS)
    return max(sized, int(spark.getConf().get(_SHUFFLE_PARTITIONS, "0")))
