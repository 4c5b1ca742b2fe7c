"""The history format as JSON Lines."""

from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit.files import LogFile
from onemaster.reports.audit.formats import fields, times
from onemaster.reports.audit.formats.json_fields import json_objects, with_fields
from onemaster.reports.audit.formats.layout import Head, Layout, Recognised
from onemaster.reports.audit.formats.lines import is_blank, read_lines
from onemaster.reports.audit.formats.plain_lines import pack_plain_lines
from onemaster.reports.audit.options import FIELDS, Reading
from onemaster.reports.history import spelling


@dataclass(frozen=True)
class JsonLines(Layout):
    name = "jsonl"
    keys: tuple[str, ...]
    """How the file spells each of FIELDS."""
    whole_times: bool

    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        return self._events(read_lines(spark, files), reading)

    def read_packed(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        if not self.whole_times or len(set(self.keys)) < len(self.keys):
            return self.read(spark, files, reading)
        return self._events(pack_plain_lines(spark, files, self.keys, reading), reading)

    def _events(self, lines: DataFrame, reading: Reading) -> DataFrame:
        # The first test spares nearly every line the dearer second one.
        lines = lines.where(f"startswith(line, '{{') OR NOT {is_blank('line')}")
        parsed, texts = with_fields(lines, self.keys)
        columns = {field: texts[key] for field, key in zip(FIELDS, self.keys, strict=True)}
        ts = times.from_integer(f"try_cast({columns['ts']} AS bigint)", reading) if self.whole_times else None
        problem = "if(object IS NULL, 'it is not one JSON object', NULL)"
        return fields.history_rows(parsed, columns, reading, ts=ts, problem=problem)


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
    layout = JsonLines(keys, whole_times and head.file.encoding == "utf-8")
    return fields.recognise_records(layout, records, reading)
