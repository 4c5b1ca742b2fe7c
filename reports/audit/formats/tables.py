"""Typed columns: Parquet files, and the DataFrames of a library call."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from onemaster.reports.audit.base import sql
from onemaster.reports.audit.base.files import LogFile, patterns
from onemaster.reports.audit.base.options import REQUIRED_FIELDS, Reading
from onemaster.reports.audit.formats.layout import SparkLayout, require_columns
from onemaster.reports.history import spelling
from onemaster.reports.history.reading import HistoryError

PARQUET_MAGIC = b"PAR1"


@dataclass(frozen=True)
class Parquet(SparkLayout):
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
        return table_records(
            reader.parquet(*patterns(files)), reading, files[0].name, file="input_file_name()"
        )


def table_records(table: DataFrame, reading: Reading, place: str, file: str = "''") -> DataFrame:
    names, schema = table.columns, table.schema
    found = require_columns(place, names, reading, [*REQUIRED_FIELDS, *dict(reading.columns)])
    for field, name in found.items():
        if field != "client" and not isinstance(schema[name].dataType, T.AtomicType | T.NullType):
            raise HistoryError(f"{place}: {field} cannot be of type {schema[name].dataType.simpleString()}")
    columns = {field: f"c{names.index(name)}" for field, name in found.items()}
    texts = {field: f"cast({column} AS string)" for field, column in columns.items()}
    match schema[found["ts"]].dataType if "ts" in found else None:
        case T.TimestampType():
            micros = f"unix_micros({columns['ts']})"
            texts["micros"] = f"if({micros} BETWEEN 0 AND {spelling.LATEST_MICROSECOND}, {micros}, NULL)"
        case T.TimestampNTZType() if reading.time_format:
            texts["ts"] = f"date_format({columns['ts']}, {sql.text(reading.time_format)})"
        case T.DoubleType():
            texts["ts"] = f"cast(try_cast({columns['ts']} AS decimal(25, 6)) AS string)"
    line = f"concat_ws(' ', {', '.join(texts[field] for field in REQUIRED_FIELDS if field in texts)})"
    return sql.select(table.toDF(*(f"c{n}" for n in range(len(names)))), file=file, line=line, **texts)
