"""Splits a line of JSON into the texts of its fields.

Spark's JSON source and from_json are slower. They also stop in silence after a line's first object, and
from_json rewrites a number that it reads as text: the id 7.10 would become 7.1.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit import jvm, sql


def json_objects(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    """For the head of a file, on the driver."""
    for line in lines:
        try:
            parsed = json.loads(line) if line.lstrip().startswith("{") else None
        except (ValueError, RecursionError):
            continue
        if isinstance(parsed, dict):
            yield parsed


def with_fields(lines: DataFrame, keys: Sequence[str]) -> tuple[DataFrame, dict[str, str]]:
    """Adds `object`, which is null unless `line` is one JSON object. Also gives the SQL for each key's text.

    A string comes without its quotes and escapes, and any other value as it was written.
    """
    distinct = list(dict.fromkeys(keys))
    function = _register(lines.sparkSession, distinct)
    parsed = sql.select(lines, "*", object=f"{function}(cast(line AS binary))")
    return parsed, {key: f"object.c{position}" for position, key in enumerate(distinct)}


def _register(spark: SparkSession, keys: Sequence[str]) -> str:
    reader = jvm.new(spark, "JsonFields")
    for key in keys:
        reader.want(key)
    name = f"json_fields_{hashlib.sha256(json.dumps(keys).encode()).hexdigest()[:16]}"
    texts = ", ".join(f"c{position} string" for position in range(len(keys)))
    spark._jsparkSession.udf().register(name, reader, jvm.struct_type(spark, texts))
    return name
