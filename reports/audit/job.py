"""The audit from end to end: files to events, to parts, to classes, to a summary."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit import tally
from onemaster.reports.audit.breakdown import node_changes
from onemaster.reports.audit.classification import UNOWED, classify_parts
from onemaster.reports.audit.facts import gather_facts
from onemaster.reports.audit.files import LogFile
from onemaster.reports.audit.formats import open_inputs
from onemaster.reports.audit.formats.tables import table_events
from onemaster.reports.audit.options import Judging, Reading
from onemaster.reports.audit.output import Output
from onemaster.reports.audit.progress import in_background
from onemaster.reports.audit.summary import summarise
from onemaster.reports.history.reading import HistoryError

_BYTES_PER_PARTITION = 32 * 2**20
_MAX_PARTITIONS = 20_000
_READS_PER_CORE = 12
_MAX_BYTES_PER_READ = 128 * 2**20
_SHUFFLE_PARTITIONS = "spark.sql.shuffle.partitions"

# Below these sizes, compiling a query and adapting its plan take longer than running it.
_FEW_BYTES = 2**20
_FEW_PARTS = 100_000
_FOR_FEW_ROWS = {
    _SHUFFLE_PARTITIONS: "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
}


def audit(
    spark: SparkSession,
    files: Sequence[LogFile],
    reading: Reading,
    judging: Judging,
    output: Output | None = None,
) -> dict[str, Any]:
    text_bytes = sum(file.text_size for file in files)
    partitions = _partitions(spark, text_bytes)
    reading_settings = _FOR_FEW_ROWS if text_bytes < _FEW_BYTES else _sized(spark, text_bytes, partitions)
    with ExitStack() as cleanup:
        cleanup.enter_context(_configured(spark, reading_settings))
        inputs = cleanup.enter_context(open_inputs(spark, files, reading))
        folded = tally.tally_and_fold(inputs.packed_events(), partitions, auto_ack=inputs.seems_auto_ack)
        parts = _keep(folded, cleanup)
        facts = gather_facts(parts, drained=judging.drained, records_acks=inputs.records_acks)
        if not facts.allows_folding(parts, auto_ack=inputs.seems_auto_ack):
            parts = _keep(tally.tally(inputs.events()), cleanup)
            facts = gather_facts(parts, drained=judging.drained, records_acks=inputs.records_acks)
        if facts.parts < _FEW_PARTS:
            cleanup.enter_context(_configured(spark, _FOR_FEW_ROWS))
        changing = in_background(lambda: node_changes(parts))  # classifying few parts takes only one core
        messages = _keep(classify_parts(parts, facts, judging.settle), cleanup)
        summary = summarise(messages, parts, changing.result(), facts, inputs, judging)
        if output:
            output.write(messages.where(f"class NOT IN ('ok', '{UNOWED}')"), summary)
        return summary


def classify_frame(events: DataFrame, judging: Judging) -> DataFrame:
    parts = tally.tally(table_events(events, Reading(), "the DataFrame"))
    facts = gather_facts(parts, drained=judging.drained)
    if facts.unreadable_lines > judging.allow_unreadable:
        worst = facts.unreadable[0]
        raise HistoryError(
            f"{facts.unreadable_lines:,} rows are unreadable, most because {worst.reason}: {worst.example}"
        )
    return classify_parts(parts, facts, judging.settle).where(f"class != '{UNOWED}'")


def _partitions(spark: SparkSession, text_bytes: int) -> int:
    """Sized from the input. The user may ask for more but not fewer: a task holds its messages in memory."""
    needed = text_bytes // _BYTES_PER_PARTITION + 1
    cores = spark.sparkContext.defaultParallelism
    sized = 1 if text_bytes < _FEW_BYTES else min(-(-needed // cores) * cores, _MAX_PARTITIONS)
    return max(sized, int(spark.conf.get(_SHUFFLE_PARTITIONS, None) or 0))


def _sized(spark: SparkSession, text_bytes: int, partitions: int) -> dict[str, str]:
    """Reading tasks are short enough that no core waits long for the last one."""
    share = text_bytes // (_READS_PER_CORE * spark.sparkContext.defaultParallelism)
    read_bytes = min(max(share, _BYTES_PER_PARTITION), _MAX_BYTES_PER_READ)
    return {_SHUFFLE_PARTITIONS: str(partitions), "spark.sql.files.maxPartitionBytes": str(read_bytes)}


@contextmanager
def _configured(spark: SparkSession, defaults: Mapping[str, str]) -> Iterator[None]:
    """What the user has set stays as it is."""
    chosen = spark.sparkContext.getConf()
    before = {key: spark.conf.get(key, None) for key in defaults if not chosen.contains(key)}
    for key in before:
        spark.conf.set(key, defaults[key])
    try:
        yield
    finally:
        for key, value in before.items():
            spark.conf.unset(key) if value is None else spark.conf.set(key, value)


def _keep(frame: DataFrame, cleanup: ExitStack) -> DataFrame:
    """Compute it once for the queries that follow."""
    if str(frame.sparkSession.sparkContext.master).partition("[")[0] == "local":
        return frame.localCheckpoint()  # later queries then plan far faster, and there is no executor to lose
    cleanup.callback(frame.unpersist)
    frame.persist().count()
    return frame
