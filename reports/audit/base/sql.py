"""Builds Spark SQL as text, which costs one call into the JVM where a tree of columns costs hundreds."""

import json
import re
from collections.abc import Iterable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F


def text(value: str) -> str:
    """A string literal. In hex, so that no quote, backslash or ${variable} in it means anything."""
    return f"cast(X'{value.encode(errors='replace').hex()}' AS string)"


def one_of(expression: str, values: Iterable[str]) -> str:
    listed = ", ".join(map(text, values))
    return f"{expression} IN ({listed})" if listed else "false"


def array(values: Iterable[str]) -> str:
    """With array_contains, this is less code than `one_of`, and the JVM compiles only small methods."""
    return f"cast(array({', '.join(map(text, values))}) AS array<string>)"


def constant(value: object, schema: str) -> str:
    return f"from_json({text(json.dumps(value))}, '{schema}')"


def escape(literal: str) -> str:
    """For a pattern, in Java or in Python."""
    return re.sub(r"(\W)", r"\\\1", literal)


def matches(expression: str, pattern: str) -> str:
    return f"({expression} RLIKE {text(pattern)})"


def extract(expression: str, pattern: str, group: int = 1) -> str:
    """Null, where Spark gives an empty string, if the pattern is not found."""
    return f"nullif(regexp_extract({expression}, {text(pattern)}, {group}), '')"


def case(*branches: tuple[str, str], otherwise: str = "NULL") -> str:
    return f"CASE {' '.join(f'WHEN {test} THEN {value}' for test, value in branches)} ELSE {otherwise} END"


def select(frame: DataFrame, *kept: str, **computed: str) -> DataFrame:
    return frame.selectExpr(*kept, *(f"{expression} AS {name}" for name, expression in computed.items()))


def aggregate(frame: DataFrame, keys: Iterable[str], **computed: str) -> DataFrame:
    columns = [F.expr(f"{expression} AS {name}") for name, expression in computed.items()]
    return frame.groupBy(*keys).agg(*columns)
