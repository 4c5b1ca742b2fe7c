"""The history format in typed columns: Parquet files, and the DataFrames of a library call."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from onemaster.reports.audit import sql
from onemaster.reports.audit.files import LogFile, patterns
from onemaster.reports.audit.formats import fields, times
from onemaster.reports.audit.formats.layout import Layout
from onemaster.reports.audit.formats.rows import NO_TEXT
from onemaster.reports.audit.options import Reading
from onemaster.reports.history.reading import HistoryError

PARQUET_MAGIC = b"PAR1"


@dataclass(frozen=True)
class Parquet(Layout):
    name = "parquet"
    partitioned_below: str | None
    """The folder whose `key=value` subfolders hold columns."""

    @classmethod
    def of(cls, file: LogFile) -> "Parquet":
        return cls(file.folder if file.folder and "=" in file.uri[len(file.folder) :] else None)

    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        reader = spark.read.option("mergeSchema", "true")  # or one file's columns would stand for all
        if self.partitioned_below:
            reader = reader.option("basePath", self.partitioned_below)
        return table_events(
            reader.parquet(*patterns(files)), reading, files[0].name, file="input_file_name()"
        )


def table_events(table: DataFrame, reading: Reading, place: str, file: str = "''") -> DataFrame:
    names, schema = table.columns, table.schema
    found = fields.require_columns(place, names, reading)
    for field, name in found.items():
        if not isinstance(schema[name].dataType, T.AtomicType | T.NullType):
            raise HistoryError(f"{place}: {field} cannot be of type {schema[name].dataType.simpleString()}")
    columns = {field: f"c{names.index(name)}" for field, name in found.items()}
    numbered = sql.select(table.toDF(*(f"c{n}" for n in range(len(names)))), "*", file=file, line=NO_TEXT)
    texts = {field: f"cast({column} AS string)" for field, column in columns.items()}
    ts = None
    match schema[found["ts"]].dataType:
        case T.TimestampType():
            ts = f"unix_micros({columns['ts']})"
        case T.TimestampNTZType():
            reading = replace(reading, time_format=None)
        case T.IntegralType() if not reading.time_format:
            ts = times.from_integer(f"cast({columns['ts']} AS bigint)", reading)
        case T.DoubleType():
            texts["ts"] = f"cast(try_cast({columns['ts']} AS decimal(25, 6)) AS string)"
    return fields.history_rows(numbered, texts, reading, ts=ts)
