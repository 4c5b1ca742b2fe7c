"""What the first lines of each source become. It starts no Spark, unless a file is behind a URI."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import polars as pl
from pyspark import SparkContext

from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.formats.layout import LineLayout
from onemaster.reports.audit.inputs import Input, first_lines
from onemaster.reports.audit.rendering import printable
from onemaster.reports.history.spelling import format_time

_FILES_PER_SOURCE = 20
_LINES_PER_KIND = 2
_FIELDS = ("id", "dest", "sub", "node", "client")


def first_events(spark: SparkContext | None, each: Input) -> pl.DataFrame | None:
    """None for a format whose lines make sense only together, or a file with no lines."""
    if not isinstance(each.layout, LineLayout):
        return None
    frames = list(each.events([first_lines(spark, each.file)]))
    return pl.concat(frames) if frames else None


def preview(spark: SparkContext | None, inputs: Sequence[Input]) -> dict[str, Any]:
    files: list[dict[str, Any]] = []
    for each in inputs:
        if (
            sum(file["source"] == each.source for file in files) < _FILES_PER_SOURCE
            and each.log == each.number
        ):
            told = {"source": each.source, "file": each.file.name, "format": each.layout.name}
            files.append(told | _shown(first_events(spark, each)))
    return {"preview": files}


def _became(kind: int, name: str | None) -> str:
    if kind in (kinds.TALK, kinds.OTHER_EVENT, kinds.UNREADABLE):
        return "unreadable" if kind == kinds.UNREADABLE else "passed over"
    return name if kind == kinds.CONTROL and name else kinds.name_of(kind)


def _shown(events: pl.DataFrame | None) -> dict[str, Any]:
    if events is None or events.is_empty():
        return {"counts": {}, "lines": []}
    events = events.with_columns(
        event=pl.Series([_became(*row) for row in events.select("kind", "name").rows()])
    )
    chosen = events.filter(pl.int_range(pl.len()).over("event", "problem") < _LINES_PER_KIND)
    return {
        "counts": dict(events.group_by("event", maintain_order=True).len().iter_rows()),
        "lines": chosen.select(pl.col("line").str.head(200), "event", "ts", *_FIELDS, "problem").to_dicts(),
    }


def render_preview(shown: Mapping[str, Any]) -> str:
    return "\n".join(printable(line) for file in shown["preview"] for line in _lines(file)).strip()


def _lines(file: Mapping[str, Any]) -> Iterator[str]:
    counts = ", ".join(f"{count:,} {name}" for name, count in file["counts"].items())
    yield f"{file['file']} is read as {file['format']}" + f". Its first lines: {counts}" * bool(counts)
    for row in file["lines"]:
        yield f"  {row['line']}"
        if row["problem"] or row["event"] == "passed over":
            yield f"    -> {row['event']}" + f": {row['problem']}" * bool(row["problem"])
        else:
            fields = " ".join(f"{field}={row[field]}" for field in _FIELDS if row[field])
            yield f"    -> {row['event']} at {format_time(row['ts'])} UTC {fields}"
    yield ""
