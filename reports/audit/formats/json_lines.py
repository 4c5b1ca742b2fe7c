"""One JSON object a line: a history, or an application's own log."""

from dataclasses import dataclass

import polars as pl

from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats import json_values
from onemaster.reports.audit.formats.json_values import Path
from onemaster.reports.audit.formats.layout import Head, LineLayout, match_columns, missing_column
from onemaster.reports.history import spelling
from onemaster.reports.history.reading import HISTORY_SUFFIXES

_STACK_TRACE = r"^(\s+at |\s*\.\.\. \d+ |Caused by: |Traceback |\s+File \"|[\w.$]+(Exception|Error)\b)"
_PIECE_OF_A_RECORD = r'^\s*\{|\x00|^[^{]*":.*\}\s*$|^[^{]*"\}+\s*$'


@dataclass(frozen=True)
class JsonLines(LineLayout):
    name = "jsonl"
    paths: tuple[tuple[str, tuple[Path, ...]], ...]
    is_history: bool
    """Nothing but events is written to it, so a line that is no JSON is damage."""

    def records(self, lines: pl.DataFrame, reading: Reading) -> pl.DataFrame:
        paths = dict(self.paths)
        found = pl.concat([lines, json_values.values_at(lines["line"], paths)], how="horizontal")
        if found["is_object"].all():
            return found
        line = pl.when(~pl.col("is_object")).then(pl.col("line"))
        damaged = line.str.contains(_PIECE_OF_A_RECORD)
        for path in paths.get("ts", ()):
            damaged |= line.str.contains(f'"{path[-1]}":', literal=True)
        if self.is_history:
            damaged |= ~line.str.contains(_STACK_TRACE)
        problem = pl.when(damaged).then(pl.lit("it is not one JSON object"))
        return found.with_columns(talk=~pl.col("is_object"), problem=pl.coalesce("^problem$", problem))


def recognise(head: Head, reading: Reading) -> JsonLines | None:
    objects = list(json_values.json_objects(head.lines))
    expected = reading.format or reading.columns or reading.described
    # A log of another kind may quote JSON on a line of its own.
    if not objects or (not expected and 10 * len(objects) < sum(map(bool, head.lines)) - 10):
        return None
    seen = dict.fromkeys(path for record in objects for path, _ in json_values.leaves(record))
    names = list(dict.fromkeys(".".join(path) for path in seen))
    found = match_columns(names, reading)
    # A field that first appears further down is taken to be in the same case as the others.
    style = next((s for s in (str.upper, str.title) if found.get("event") == [s("event")]), str.lower)
    paths: dict[str, tuple[Path, ...]] = {}
    for field, name in reading.wanted.items():
        name = name if field in dict(reading.columns) else style(name)
        guessed = dict.fromkeys([(name,), tuple(name.split("."))])
        paths[field] = tuple(path for path in seen if ".".join(path) in found.get(field, ())) or tuple(
            guessed
        )
    parents = {path[:end] for places in paths.values() for path in places for end in range(len(path))}
    paths = {field: kept for field, places in paths.items() if (kept := tuple(set(places) - parents))}

    def values(field: str) -> set[str]:
        each = (json_values.value_at(record, path) for record in objects for path in paths.get(field, ()))
        return {str(value) for value in each if value is not None}

    # A sources file may rightly name what only later lines have. If none has it, the job says so.
    required = [] if reading.described else ["event"] if head.file.wrapper else ["ts", "event"]
    if required and any(kinds.kind_of(reading.our_events(name)) > 0 for name in values("event")):
        required += ["id", "dest"]
    for field in required:
        if field not in found and not values(field):
            raise missing_column(head.file.name, field, names, reading)
    named_so = head.file.name.lower().endswith(HISTORY_SUFFIXES)
    in_our_words = {spelling.plain_name(name) for name in values("event")} & set(spelling.KNOWN_EVENTS)
    is_history = named_so and bool(in_our_words) and not (reading.described or head.file.wrapper)
    return JsonLines(tuple((field, tuple(sorted(places))) for field, places in paths.items()), is_history)
