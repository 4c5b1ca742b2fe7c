"""Takes off what Docker's json-file driver and Kubernetes' container runtimes put around each line."""

import re
from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from onemaster.reports.audit.formats.json_values import json_objects, values_at

_CRI = r"^(?P<stamp>\d{4}-\d\d-\d\dT\S+) (?P<stream>stdout|stderr) (?P<tag>[FP])(?::\S*)?(?: (?P<text>.*))?$"
_DOCKER = {"text": (("log",),), "stream": (("stream",),), "stamp": (("time",),)}
_LINES_LOOKED_AT = 50


def detect(lines: Sequence[str]) -> str | None:
    first = [line for line in lines[:_LINES_LOOKED_AT] if line.strip()]
    if 2 * sum(bool(re.match(_CRI, line)) for line in first) >= len(first) > 0:
        return "cri"
    records = [each for each in json_objects(first) if {"log", "stream", "time"} <= set(each)]
    if 2 * len(records) >= len(first) > 0:
        # Log shippers keep Docker's keys, but join the pieces and drop the line ends.
        return "docker" if any(str(each["log"]).endswith("\n") for each in records) else "shipped"
    return None


def unwrap(chunks: Iterable[pl.Series], wrapper: str | None) -> Iterator[pl.DataFrame]:
    """Columns `line`, and from a wrapped file `stamp` and `problem`. Lines that were split are joined."""
    if wrapper is None:
        yield from (chunk.to_frame("line") for chunk in chunks)
        return
    waiting: list[pl.DataFrame] = []
    for chunk in chunks:
        pieces = pl.concat([*waiting, _pieces(chunk, wrapper)])
        unfinished = pl.col("partial").cast(pl.UInt8).cum_min(reverse=True).over("stream") == 1
        waiting = [pieces.filter(unfinished)]
        yield _joined(pieces.filter(~unfinished))
    yield from map(_joined, waiting)


def _pieces(chunk: pl.Series, wrapper: str) -> pl.DataFrame:
    chunk, text = chunk.filter(chunk != ""), pl.col("text")
    if wrapper == "cri":
        found = chunk.str.extract_groups(_CRI).struct.unnest()
        partial, broken = pl.col("tag") == "P", pl.col("tag").is_null()
    else:
        found = values_at(chunk, _DOCKER)
        partial, broken = ~text.str.ends_with("\n") & (wrapper == "docker"), text.is_null()
    # What has no trace of a record was put there by whoever saved the log.
    talk = broken & ~pl.lit(chunk).str.contains(r'["{}\x00]|^\d|std(out|err)')
    return found.select(
        "stamp",
        "stream",
        line=pl.when(broken).then(chunk).otherwise(text.fill_null("").str.strip_chars_end("\r\n")),
        problem=pl.when(broken & ~talk).then(pl.lit("its container's wrapping is damaged")),
        partial=partial.fill_null(False),
    )


def _joined(pieces: pl.DataFrame) -> pl.DataFrame:
    if pieces["partial"].any():
        number = (~pl.col("partial")).shift(fill_value=True).cum_sum().over("stream")
        pieces = (
            pieces.with_columns(number=number)
            .group_by("stream", "number", maintain_order=True)
            .agg(pl.col("line").str.join(""), pl.col("stamp", "problem").first())
        )
    return pieces.select("line", "stamp", "problem")
