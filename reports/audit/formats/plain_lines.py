"""The quick way through a history in JSON Lines: Java packs the plain events, and SQL reads the rest."""

from collections.abc import Sequence

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit import jvm, sql
from onemaster.reports.audit.files import LogFile, patterns
from onemaster.reports.audit.formats import fields, times
from onemaster.reports.audit.formats.lines import without_marks
from onemaster.reports.audit.options import Reading
from onemaster.reports.audit.tally import PACKED


def pack_plain_lines(
    spark: SparkSession, files: Sequence[LogFile], keys: Sequence[str], reading: Reading
) -> DataFrame:
    """`file`, `line` and PACKED, from files in UTF-8. `keys` spell FIELDS, and all differ."""
    packer = jvm.new(spark, "PlainLines")
    for key in keys:
        packer.want(key)
    for name, kind in fields.kinds_as_written(reading).items():
        packer.knowEvent(name, kind)
    for unit in times.plausible_integers(reading):
        packer.knowUnit(*unit)
    rows = jvm.internal_rows(spark.read.text(patterns(files))).mapPartitions(packer)
    frame = jvm.frame_of(spark, rows, f"file binary, line binary, {PACKED} binary")
    texts = sql.select(frame, PACKED, file="cast(file AS string)", line="cast(line AS string)")
    return without_marks(texts, PACKED)
