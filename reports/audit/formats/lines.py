"""Text files as a DataFrame of `file` and `line`, in whichever encoding each was saved."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import groupby
from urllib.parse import quote

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit.base import sql
from onemaster.reports.audit.base.files import LogFile, patterns
from onemaster.reports.audit.formats.chunks import BYTE_ORDER_MARK, read_chunks
from onemaster.reports.audit.formats.wrappers import unwrap
from onemaster.reports.history.reading import HistoryError

MAX_UNSPLITTABLE_BYTES = 128 * 2**20

_AFTER_CENTURY = r"^\d\d-"
_JAVA_NAMES = {"utf-16-le": "UTF-16LE", "utf-16-be": "UTF-16BE", "iso8859-1": "ISO-8859-1"}


def read_lines(spark: SparkSession, files: Sequence[LogFile], record: str | None = None) -> DataFrame:
    """`record` is a pattern for a record that may span lines."""
    ordered = sorted((file for file in files if not file.wrapper), key=lambda file: file.encoding)
    frames = [
        _read(spark, list(alike), encoding, record)
        for encoding, alike in groupby(ordered, key=lambda file: file.encoding)
    ]
    if wrapped := [file for file in files if file.wrapper]:
        frames.append(_unwrapped(spark, wrapped, dated=record is not None))
    return without_marks(reduce(DataFrame.union, frames))


def _unwrapped(spark: SparkSession, files: list[LogFile], *, dated: bool) -> DataFrame:
    def records(file: LogFile) -> Iterator[tuple[str, str]]:
        name, record = f"file:{quote(file.spark_path)}", list[str]()
        for line in (line for chunk in unwrap(read_chunks(file), file.wrapper) for line in chunk["line"]):
            if record and (not dated or line.startswith("20")):
                yield name, "\n".join(record)
                record = []
            record.append(line)
        yield name, "\n".join(record)

    if remote := [file.name for file in files if not file.local]:
        raise HistoryError(
            f"{remote[0]} is a broker's log in a container's wrapping. Give it by a local path."
        )
    lines = spark.sparkContext.parallelize(files, len(files)).flatMap(records)
    return spark.createDataFrame(lines, "file string, line string")


def read_dated_records(spark: SparkSession, files: Sequence[LogFile]) -> DataFrame:
    """Records that begin with a year of this century, each with the lines that continue it."""
    splittable = [file for file in files if file.encoding == "utf-8" and not file.wrapper]
    frames = []
    if splittable:
        pieces = spark.read.text(patterns(splittable), lineSep="\n20")
        # The separator takes the century from all records but the first.
        line = f"if({sql.matches('value', _AFTER_CENTURY)}, concat('20', value), value)"
        frames.append(without_marks(sql.select(pieces, file="input_file_name()", line=line)))
    if others := [file for file in files if file not in splittable]:
        frames.append(read_lines(spark, others, record=r"[^\n]++(?:\n(?!20)[^\n]*+)*+"))
    return reduce(DataFrame.union, frames)


def without_marks(lines: DataFrame) -> DataFrame:
    mark = sql.text(BYTE_ORDER_MARK)  # files joined with cat have one in the middle
    return sql.select(lines, "file", line=f"if(startswith(line, {mark}), substr(line, 2), line)")


def _read(spark: SparkSession, files: list[LogFile], encoding: str, record: str | None) -> DataFrame:
    if encoding == "utf-8" and record is None:
        return sql.select(spark.read.text(patterns(files)), file="input_file_name()", line="value")
    for file in files:
        if encoding not in ("utf-8", *_JAVA_NAMES):
            raise HistoryError(f"{file.name} is in {encoding.upper()}. Save it as UTF-8.")
        if file.text_size > MAX_UNSPLITTABLE_BYTES:
            why = "has records that span lines" if record else f"is in {encoding.upper()}"
            raise HistoryError(
                f"{file.name} {why}, so it must be read in one piece, and the limit for that is "
                f"{MAX_UNSPLITTABLE_BYTES // 2**20} MiB. Save it as UTF-8 with one event a line."
            )
    content = "value" if encoding == "utf-8" else f"decode(cast(value AS binary), '{_JAVA_NAMES[encoding]}')"
    whole = sql.select(
        spark.read.text(patterns(files), wholetext=True), file="input_file_name()", text=content
    )
    pattern = sql.text(record or r"[^\r\n]+")
    return sql.select(whole, "file", line=f"explode(regexp_extract_all(text, {pattern}, 0))")


def is_blank(line: str) -> str:
    return f"btrim({line}, {sql.text(' ' + chr(9) + chr(26) + BYTE_ORDER_MARK)}) = ''"
