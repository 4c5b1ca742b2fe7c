"""Hands the reading of the files to Spark's tasks, as an RDD of what `scanning.scatter` gives."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path
from typing import Any

import polars as pl
from pyspark import RDD, SparkContext
from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit.base import files
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats.chunks import Stretch, is_splittable, read_chunks
from onemaster.reports.audit.formats.layout import Layout, LineLayout, SparkLayout
from onemaster.reports.audit.formats.lines import read_lines
from onemaster.reports.audit.formats.records import to_events
from onemaster.reports.audit.inputs import Input
from onemaster.reports.audit.scanning import in_batches
from onemaster.reports.history.reading import HistoryError

Chunks = Iterable[tuple[Input, pl.DataFrame]]
Scatter = Callable[[Chunks], Iterator[tuple[int, bytes]]]

_TASKS_PER_CORE = 4
_BYTES_PER_TASK = (16 * 2**20, 256 * 2**20)
_BYTES_PER_FILE = 2**18  # what opening one costs
_ROWS_PER_CHUNK = 100_000
_REFUSAL = "onemaster refuses: "


def read_inputs(
    context: SparkContext, inputs: Sequence[Input], scatter: Scatter, cleanup: ExitStack
) -> "RDD[tuple[int, bytes]]":
    """A task reads local lines itself. Anything else Spark reads, and hands over in Arrow batches."""
    alike: defaultdict[tuple[Layout, Reading, int], list[Input]] = defaultdict(list)
    direct, links = [], _links(cleanup)
    for each in inputs:
        if isinstance(each.layout, LineLayout) and each.file.local:
            direct.append(each)
        elif each.file.size:
            readable = replace(each, file=files.readable_by_spark(each.file, links))
            alike[each.layout, each.reading, each.source_number].append(readable)
    parts = [read_records(_records(SparkSession(context), group), group, scatter) for group in alike.values()]
    if direct or not parts:
        shares = _shares(direct, context.defaultParallelism)
        parts.append(
            context.parallelize(shares, len(shares)).flatMap(lambda share: _told(scatter(_read(share))))
        )
    return context.union(parts) if len(parts) > 1 else parts[0]


def _links(cleanup: ExitStack) -> Iterator[Path]:
    folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="onemaster-audit-")))
    yield from (folder / f"log-{number}" for number in count())


def _shares(inputs: Sequence[Input], cores: int) -> list[list[tuple[Input, Stretch]]]:
    """Even enough that no core waits long for the last task."""
    total = sum(each.file.text_size + _BYTES_PER_FILE for each in inputs)
    size = min(max(total // (cores * _TASKS_PER_CORE) + 1, _BYTES_PER_TASK[0]), _BYTES_PER_TASK[1])
    shares: list[list[tuple[Input, Stretch]]] = [[]]
    room = size
    for each in sorted(inputs, key=lambda each: -each.file.text_size):
        splittable = is_splittable(each.file) and not each.layout.in_one_piece
        start, left = 0, each.file.text_size
        while True:
            if room <= 0:
                shares.append([])
                room = size
            taken = min(left, room) if splittable else left
            shares[-1].append((each, Stretch(start, start + taken if taken < left else None)))
            start, left, room = start + taken, left - taken, room - taken
            if not left:
                break
        room -= _BYTES_PER_FILE
    return shares


def _read(share: Iterable[tuple[Input, Stretch]]) -> Chunks:
    return (
        (each, events) for each, stretch in share for events in each.events(read_chunks(each.file, stretch))
    )


def _records(spark: SparkSession, group: Sequence[Input]) -> DataFrame:
    layout, logs = group[0].layout, [each.file for each in group]
    if isinstance(layout, SparkLayout):
        return layout.read(spark, logs, group[0].reading)
    whole = layout.in_one_piece or any(file.wrapper for file in logs)
    return read_lines(spark, [replace(file, wrapper=None) for file in logs], r"[^\r\n]+" if whole else None)


def read_records(records: DataFrame, group: Sequence[Input], scatter: Scatter) -> "RDD[tuple[int, bytes]]":
    by_path = {each.file.spark_path: each for each in group}

    def chunks(batches: Iterable[Any]) -> Chunks:
        frames = in_batches(map(pl.DataFrame, batches), _ROWS_PER_CHUNK)
        pieces = (piece for frame in frames for piece in frame.partition_by("file"))
        for name, own in groupby(pieces, key=lambda piece: piece["file"][0]):
            each = by_path[files.path_of(name)]
            if isinstance(each.layout, LineLayout):
                yield from ((each, events) for events in each.events(piece["line"] for piece in own))
            else:
                yield from ((each, to_events(piece, each.reading, each.calendar)) for piece in own)

    def blocks(batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow  # slow to load, and local text does without it

        for partition, block in _told(scatter(chunks(batches))):
            yield pyarrow.record_batch({"partition": [partition], "block": [block]})

    return records.mapInArrow(blocks, "partition long, block binary").rdd.map(
        lambda row: (row[0], bytes(row[1]))
    )


def as_spark_takes(frame: pl.DataFrame) -> list[Any]:
    """Polars' Arrow has 64-bit offsets, and Spark's has 32."""
    import pyarrow

    def narrow(kind: Any) -> Any:
        if pyarrow.types.is_large_list(kind):
            return pyarrow.list_(pyarrow.struct([(each.name, narrow(each.type)) for each in kind.value_type]))
        return pyarrow.string() if pyarrow.types.is_large_string(kind) else kind

    table = frame.to_arrow(compat_level=pl.CompatLevel.oldest())
    return list(
        table.cast(pyarrow.schema((each.name, narrow(each.type)) for each in table.schema)).to_batches()
    )


def _told(results: Iterable[Any]) -> Iterator[Any]:
    """Spark hands a task's error to the driver only as text."""
    try:
        yield from results
    except HistoryError as error:
        raise RuntimeError(_REFUSAL + json.dumps(str(error))) from None


@contextmanager
def refusals_of_tasks() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        text = "" if isinstance(error, HistoryError | ConnectionError) else str(error)
        if (at := text.find(f'{_REFUSAL}"')) >= 0:
            raise HistoryError(json.JSONDecoder().raw_decode(text, at + len(_REFUSAL))[0]) from None
        if "ModuleNotFoundError" in text:
            raise HistoryError(
                "Spark's workers lack onemaster[audit]. Install it on each, "
                "and name their Python in PYSPARK_PYTHON."
            ) from error
        raise
