"""The history format as JSON Lines."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports import spelling
from onemaster.reports.audit import sql
from onemaster.reports.audit.files import LogFile, patterns
from onemaster.reports.audit.formats import fields, times
from onemaster.reports.audit.formats.layout import Head, Layout, Recognised
from onemaster.reports.audit.formats.lines import is_blank, read_lines, without_marks
from onemaster.reports.audit.formats.rows import unreadable_rows
from onemaster.reports.audit.options import FIELDS, Reading

NOT_JSON = "it is not one JSON object"
_CLOSED = r"[}]\s*$"
_EMPTY_ARRAY = r"^\s*\[\s*\]"
_CORRUPT = "_corrupt_record"
_STRICT = f"map('allowSingleQuotes', 'false', 'columnNameOfCorruptRecord', '{_CORRUPT}')"


def json_objects(lines: Iterable[str]) -> Iterator[dict[str, Any]]:
    for line in lines:
        try:
            parsed = json.loads(line) if line.lstrip().startswith("{") else None
        except (ValueError, RecursionError):
            continue
        if isinstance(parsed, dict):
            yield parsed


def parse_object(line: str, schema: str) -> str:
    """SQL for the line as a struct; null unless it is exactly one JSON object."""
    # Alone, Spark's parser stops after the first object and says nothing of the rest of the line.
    parsed = f"from_json({line}, {sql.text(f'struct<{schema}>')})"
    return f"if({_is_one_value(line)}, {parsed}, NULL)"


def _is_one_value(line: str) -> str:
    return f"(json_array_length(concat('[', {line}, ']')) <=> 1 AND {sql.matches(line, _CLOSED)})"


def quote_numbers(line: str, keys: Iterable[str]) -> str:
    """from_json rewrites a number that it reads as text: the id 7.10 would become 7.1."""
    names = "|".join(map(sql.escape, keys))
    pattern = rf'("(?:{names})"\s*:\s*)(-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?)(?=\s*[,}}])'
    return f"""regexp_replace({line}, {sql.text(pattern)}, '$1"$2"')"""


def quoted(key: str) -> str:
    return f"`{key.replace('`', '``')}`"


@dataclass(frozen=True)
class JsonLines(Layout):
    name = "jsonl"
    keys: tuple[str, ...]
    """How the file spells each of FIELDS."""
    splittable: bool
    whole_times: bool

    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        keys = list(dict.fromkeys(self.keys))
        columns = {field: f"c{keys.index(key)}" for field, key in zip(FIELDS, self.keys, strict=True)}
        if not self.splittable:
            parsed = _parse_lines(read_lines(spark, files), keys)
            return fields.history_rows(parsed, columns, reading, problem=f"if(broken, '{NOT_JSON}', NULL)")

        types = dict.fromkeys((*keys, _CORRUPT), "string")
        ts, problem = None, NOT_JSON
        if self.whole_times:
            types[self.keys[FIELDS.index("ts")]] = "bigint"
            ts, problem = (
                times.from_integer(columns["ts"], reading),
                f"{NOT_JSON} with a whole number for its time",
            )
            columns["ts"] = f"cast({columns['ts']} AS string)"
        source = spark.read.json(
            patterns(files),
            ", ".join(f"{quoted(key)} {kind}" for key, kind in types.items()),
            allowSingleQuotes=False,
            columnNameOfCorruptRecord=_CORRUPT,
        )
        parsed = sql.select(
            source.toDF(*(f"c{n}" for n in range(len(keys))), "line"), "*", file="input_file_name()"
        )
        events = fields.history_rows(
            parsed, columns, reading, ts=ts, problem=f"if(line IS NULL, NULL, '{problem}')"
        )
        return events.union(unreadable_rows(_half_read(spark, files), NOT_JSON))


def _parse_lines(lines: DataFrame, keys: Sequence[str]) -> DataFrame:
    parsed = parse_object(quote_numbers("line", keys), ", ".join(f"{quoted(key)}: string" for key in keys))
    objects = sql.select(lines.where(f"NOT {is_blank('line')}"), "*", parsed=parsed)
    values = {f"c{n}": f"parsed.{quoted(key)}" for n, key in enumerate(keys)}
    return sql.select(objects, "file", "line", broken="parsed IS NULL", **values)


def _half_read(spark: SparkSession, files: Sequence[LogFile]) -> DataFrame:
    """Lines whose end Spark's JSON source drops in silence, such as two events with no newline between.

    Finding them takes a second scan, but only lines with a second brace or an odd end are parsed.
    """
    odd = "NOT endswith(value, '}') OR contains(cast(substr(cast(value AS binary), 2) AS string), '{')"
    lines = sql.select(spark.read.text(patterns(files)).where(odd), file="input_file_name()", line="value")
    accepted = f"from_json(line, 'struct<{_CORRUPT}: string>', {_STRICT}) <=> struct(cast(NULL AS string))"
    dropped = f"NOT {_is_one_value('line')} AND {accepted}"
    return without_marks(lines).where(f"({dropped}) OR {sql.matches('line', _EMPTY_ARRAY)}")


def recognise(head: Head, reading: Reading) -> Recognised | None:
    objects = list(json_objects(head.lines))
    # A log of another kind may quote JSON on a line of its own.
    if not objects or (reading.format is None and 10 * len(objects) < sum(map(bool, head.lines)) - 10):
        return None
    names = list(dict.fromkeys(key for record in objects for key in record))
    found = fields.require_columns(head.file.name, names, reading, required=("ts", "event"))
    seen = {reading.our_event(str(record.get(found["event"]))) for record in objects}
    if seen.intersection(spelling.MESSAGE_EVENTS):
        fields.require_columns(head.file.name, names, reading, required=("id", "dest"))
    # A field that first appears further down is taken to be in the same case as the others.
    style = next((s for s in (str.upper, str.title) if found["event"] == s("event")), str.lower)
    keys = tuple(found.get(field) or dict(reading.columns).get(field) or style(field) for field in FIELDS)
    records = ({field: record.get(key) for field, key in found.items()} for record in objects)
    stamps = [record[found["ts"]] for record in objects if found["ts"] in record]
    whole_times = fields.has_whole_times(stamps, reading) and all(type(ts) is int for ts in stamps)
    layout = JsonLines(keys, splittable=head.file.encoding == "utf-8", whole_times=whole_times)
    return fields.recognise_records(layout, records, reading)
