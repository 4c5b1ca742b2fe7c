"""Works out from its beginning how each file is to be read. It needs Spark only for a URI."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl
from pyspark import SparkContext

from onemaster.core.text import detect_encoding
from onemaster.reports.audit import rotation
from onemaster.reports.audit.base import files
from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.base.options import FORMAT_NAMES, Reading, Source
from onemaster.reports.audit.formats import (
    activemq,
    artemis,
    delimited,
    jepsen,
    json_documents,
    json_lines,
    kafka,
    otlp,
    patterns,
    wrappers,
)
from onemaster.reports.audit.formats.chunks import lines_of
from onemaster.reports.audit.formats.layout import Head, Layout, LineLayout, missing_column
from onemaster.reports.audit.formats.lines import MAX_UNSPLITTABLE_BYTES
from onemaster.reports.audit.formats.records import to_events
from onemaster.reports.audit.formats.tables import PARQUET_MAGIC, Parquet
from onemaster.reports.audit.formats.times import Calendar
from onemaster.reports.history.reading import MAX_LINE_CHARACTERS, HistoryError

# The second look is for a log that begins with a long stretch of other lines.
_HEAD_BYTES = (64 * 2**10, 16 * 2**20)
_OTHER_CONTAINERS = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
}
# The most particular signs come first.
_RECOGNISERS: dict[str, Callable[[Head, Reading], Layout | None]] = {
    "otlp": otlp.recognise,
    "activemq": activemq.recognise,
    "jepsen": jepsen.recognise,
    "kafka": kafka.recognise,
    "artemis": artemis.recognise,
    "jsonl": json_lines.recognise,
    "csv": delimited.recognise,
}


class Unrecognised(HistoryError):
    """A sources file, or a better one, would get past this."""

    def __init__(self, cause: str, source: str | None) -> None:
        super().__init__(cause)
        self.source = source


@dataclass(frozen=True)
class Input:
    """One file, as one source reads it."""

    number: int
    file: LogFile
    layout: Layout
    reading: Reading
    source: str | None = None
    source_number: int = 0
    log: int = 0
    """The files of a log that has rolled share this, which is the number of the first."""
    log_name: str = ""
    roll: int | None = None

    @property
    def calendar(self) -> Calendar:
        return Calendar.of(self.reading, self.file.year)

    def events(self, chunks: Iterable[pl.Series]) -> Iterator[pl.DataFrame]:
        """For a LineLayout."""
        assert isinstance(self.layout, LineLayout)
        frames: Iterable[pl.DataFrame] = wrappers.unwrap(chunks, self.file.wrapper)
        if self.layout.in_one_piece and (frames := list(frames)):
            frames = [pl.concat(frames)]
        for frame in frames:
            lines = frame
            if (frame["line"] < "!").any():
                lines = frame.filter(pl.col("line").str.strip_chars_start(" \t\x1a") != "")
            if not lines.is_empty():
                yield to_events(self.layout.records(lines, self.reading), self.reading, self.calendar)


def list_files(spark: SparkContext | None, source: Source) -> list[LogFile]:
    """With no session, only the local ones."""
    remote = [
        file
        for path in source.paths
        if spark and files.is_uri(path)
        for file in files.list_remote(spark, path)
    ]
    local = [file for path in source.paths if not files.is_uri(path) for file in files.list_local(path)]
    # A sources file may lie among the logs, where their glob finds it.
    logs = [file for file in local if not file.name.endswith(".toml") or file.name in source.paths]
    if local and not logs:
        raise HistoryError(f"{', '.join(source.paths)}: no log is there")
    return files.distinct(remote + logs)


def look_at(spark: SparkContext | None, sources: Sequence[Source]) -> list[Input]:
    inputs: list[Input] = []
    for number, source in enumerate(sources):
        found = list_files(spark, source)
        names = rotation.log_names([file.name for file in found])
        firsts: dict[str, int] = {}
        alone = {name for name, files in Counter(name for name, _ in names).items() if files == 1}
        recognised = _recognise_all(spark, source, found, [name for name, _ in names])
        for (file, layout), (name, roll) in zip(recognised, names, strict=True):
            log = firsts.setdefault(name, len(inputs))
            name = file.name if name in alone and not layout.by_a_broker else name
            inputs.append(
                Input(len(inputs), file, layout, source.reading, source.name, number, log, name, roll)
            )
    _refuse_unused_options(inputs)
    brokers = [each for each in inputs if each.layout.by_a_broker]
    logs = [os.path.abspath(each.log_name) if each.file.local else each.log_name for each in brokers]
    for each, node in zip(brokers, rotation.node_names(logs), strict=True):
        named = dict(each.reading.constants).get("node", node)
        inputs[each.number] = replace(each, file=replace(each.file, node=named))
    return inputs


def _recognise_all(
    spark: SparkContext | None, source: Source, found: Sequence[LogFile], logs: Sequence[str]
) -> list[tuple[LogFile, Layout]]:
    """A file that has just rolled may be empty, or hold only talk. It is read like the rest of its log."""
    seen = [_recognise(spark, file, source.reading) for file in found]
    known = {log: said for log, (_, said) in zip(logs, seen, strict=True) if isinstance(said, Layout)}
    result = []
    for log, (file, said) in zip(logs, seen, strict=True):
        if isinstance(said, HistoryError):
            fellow = known.get(log) or (
                next(iter(known.values()), None) if source.reading.described else None
            )
            if fellow is None or (file.size and isinstance(fellow, delimited.Delimited | Parquet)):
                raise Unrecognised(str(said), source.name)
            said = fellow
        if said.in_one_piece and file.text_size > MAX_UNSPLITTABLE_BYTES:
            raise HistoryError(
                f"{file.name} has records that span lines, so it must be read in one piece, and the limit "
                f"for that is {MAX_UNSPLITTABLE_BYTES // 2**20} MiB. Split it."
            )
        result.append((file, said))
    return result


def _recognise(
    spark: SparkContext | None, file: LogFile, reading: Reading
) -> tuple[LogFile, Layout | HistoryError]:
    chosen = "csv" if reading.format == "tsv" else reading.format
    refusal = None
    for size in _HEAD_BYTES:
        content, compression, whole = files.read_head(spark, file, size)
        file = replace(file, compression=compression)
        if content.startswith(PARQUET_MAGIC) and chosen in (None, "parquet"):
            return file, Parquet.of(file)
        head = head_of(file, content, whole, reading)
        try:
            if reading.lines:
                return head.file, patterns.recognise(head, reading)
            for name, recognise in _RECOGNISERS.items():
                if chosen in (None, name) and (layout := recognise(head, reading)):
                    return head.file, layout
        except HistoryError as error:
            refusal = error
        if whole:
            break
    return head.file, refusal or _unrecognisable(head, chosen)


def _unrecognisable(head: Head, chosen: str | None) -> HistoryError:
    name, first = head.file.name, next((line for line in head.lines if line.strip()), None)
    if first is None:
        return HistoryError(f"{name} holds no recognisable event: it is empty")
    formats = chosen or "any of: " + ", ".join(each for each in FORMAT_NAMES if each != "text")
    return HistoryError(f"{name} holds no recognisable event in {formats}. It begins: {first[:200]!r}")


def head_of(file: LogFile, content: bytes, whole: bool, reading: Reading) -> Head:
    for magic, kind in _OTHER_CONTAINERS.items():
        if content.startswith(magic):
            raise HistoryError(f"{file.name} is {kind}. Unpack it, or save it as CSV; gzip is read as it is.")
    detected = detect_encoding(content)
    encoding = reading.encoding or detected if detected == "utf-8" else detected
    if encoding == "utf-8" and reading.described and not reading.encoding:
        # A spreadsheet on Windows saves "ANSI", none of whose letters is valid UTF-8.
        lines_read = content.rpartition(b"\n")[0]
        if not lines_read.isascii() and lines_read.decode(errors="ignore").isascii():
            encoding = "cp1252"
    text = content.decode(encoding, errors="replace")
    if spread := json_documents.is_spread(text):
        if not file.local:
            raise HistoryError(
                f"{file.name} is one JSON document. Give it by a local path, or one event a line."
            )
        text = "".join(json_documents.one_a_line([text], whole=whole))
    lines = lines_of(text.encode())
    for number in (lines.str.len_chars() > MAX_LINE_CHARACTERS).arg_true():
        raise HistoryError(f"{file.name}:{number + 1}: the line is over {MAX_LINE_CHARACTERS:,} characters")
    if not whole and not text.endswith("\n"):
        lines = lines.head(-1)
    wrapper = wrappers.detect(lines.head(100).to_list())
    unwrapped = [line for frame in wrappers.unwrap([lines], wrapper) for line in frame["line"]]
    return Head(replace(file, encoding=encoding, wrapper=wrapper, spread=spread), unwrapped)


def first_lines(spark: SparkContext | None, file: LogFile) -> pl.Series:
    content, _, whole = files.read_head(spark, file, _HEAD_BYTES[0] * 4)
    text = content.decode(file.encoding, errors="replace")
    if file.spread:
        text = "".join(json_documents.one_a_line([text], whole=whole))
    return lines_of(text.encode()) if whole else lines_of(text.encode()).head(-1)


def _refuse_unused_options(inputs: Sequence[Input]) -> None:
    """Of the command line, whose options are for all files: one that no file needs is a mistake."""
    plain = [each for each in inputs if not each.reading.described]
    if not plain:
        return
    reading = plain[0].reading
    if reading.id_property and not any(
        each.layout.by_a_broker or each.layout.name == "otlp" for each in plain
    ):
        raise HistoryError(
            "--id-property is for ActiveMQ's and Artemis's logs, and for spans. "
            "For a history, use --map id=NAME."
        )
    tables = [each.layout for each in plain if isinstance(each.layout, delimited.Delimited)]
    for field, _ in reading.columns if len(tables) == len(plain) else ():
        if not any(field in dict(table.positions) for table in tables):
            raise missing_column(plain[0].file.name, field, tables[0].header, reading)
