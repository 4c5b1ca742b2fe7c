"""Works out the format of each file, and reads them all into one DataFrame of events."""

import json
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import count
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from onemaster.core.text import detect_encoding
from onemaster.reports.audit import sql
from onemaster.reports.audit.files import LogFile, path_of, read_head, readable_by_spark
from onemaster.reports.audit.formats import activemq, artemis, delimited, jepsen, json_lines, kafka, times
from onemaster.reports.audit.formats.layout import Head, Layout, Recognised
from onemaster.reports.audit.formats.lines import BYTE_ORDER_MARK
from onemaster.reports.audit.formats.tables import PARQUET_MAGIC, Parquet
from onemaster.reports.audit.options import FORMAT_NAMES, Reading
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
_RECOGNISERS: dict[str, Callable[[Head, Reading], Recognised | None]] = {
    "activemq": activemq.recognise,
    "jepsen": jepsen.recognise,
    "kafka": kafka.recognise,
    "artemis": artemis.recognise,
    "jsonl": json_lines.recognise,
    "csv": delimited.recognise,
}


@dataclass
class Inputs:
    events: Callable[[], DataFrame]
    packed_events: Callable[[], DataFrame]
    """The same, read faster for `tally_and_fold`."""
    files: Sequence[LogFile]
    files_by_format: dict[str, int]
    notes: list[str]
    suspects: bool
    """A format records only attempts, so its findings are not proof."""
    records_acks: bool
    reads_in_batches: bool
    seems_auto_ack: bool
    """A guess from the heads of the files, which only makes the job faster or slower."""

    def name_of(self, input_file_name: str) -> str:
        path = path_of(input_file_name)
        return next((file.name for file in self.files if file.spark_path == path), input_file_name)


@contextmanager
def open_inputs(spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> Iterator[Inputs]:
    with ExitStack() as cleanup:

        def links() -> Iterator[Path]:
            folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="onemaster-audit-")))
            yield from (folder / f"log-{number}" for number in count())

        times.check_format(spark, reading)
        spare_names = links()
        seen = dict(_look_at(spark, file, reading, spare_names) for file in files)
        _require_events(spark, {file: said for file, said in seen.items() if not said.has_event}, reading)
        _refuse_unused_options(seen, reading)
        layouts = list(dict.fromkeys(said.layout for said in seen.values()))
        yield Inputs(
            events=lambda: _read(spark, seen, reading),
            packed_events=lambda: _read(spark, seen, reading, packed=True),
            files=list(seen),
            files_by_format=dict(Counter(said.layout.name for said in seen.values())),
            notes=list(dict.fromkeys(note for layout in layouts for note in layout.notes(reading))),
            suspects=any(layout.only_suspects for layout in layouts),
            records_acks=any(layout.records_acks for layout in layouts),
            reads_in_batches=any(layout.reads_in_batches for layout in layouts),
            seems_auto_ack=any(said.has_deliveries for said in seen.values())
            and not any(said.has_acks for said in seen.values()),
        )


def _refuse_unused_options(seen: dict[LogFile, Recognised], reading: Reading) -> None:
    names = {said.layout.name for said in seen.values()}
    if reading.id_property and names.isdisjoint(("activemq", "artemis")):
        raise HistoryError(
            "--id-property is for ActiveMQ's and Artemis's logs. For a history, use --map id=NAME."
        )


def _read(
    spark: SparkSession, seen: dict[LogFile, Recognised], reading: Reading, *, packed: bool = False
) -> DataFrame:
    alike: defaultdict[Layout, list[LogFile]] = defaultdict(list)
    for file, said in seen.items():
        alike[said.layout].append(file)
    frames = (
        (layout.read_packed if packed else layout.read)(spark, files, reading)
        for layout, files in alike.items()
    )
    return reduce(partial(DataFrame.unionByName, allowMissingColumns=True), frames)


def _look_at(
    spark: SparkSession, file: LogFile, reading: Reading, links: Iterator[Path]
) -> tuple[LogFile, Recognised]:
    chosen = "csv" if reading.format == "tsv" else reading.format
    for size in _HEAD_BYTES:
        content, suffix, whole = read_head(spark, file, size)
        if content.startswith(PARQUET_MAGIC) and chosen in (None, "parquet"):
            file = readable_by_spark(file, suffix, links)
            return file, Recognised(Parquet.of(file))
        for magic, kind in _OTHER_CONTAINERS.items():
            if content.startswith(magic):
                raise HistoryError(
                    f"{file.name} is {kind}. Unpack it, or save it as CSV; gzip is read as it is."
                )
        head = _head(file, content, whole)
        for name, recognise in _RECOGNISERS.items():
            if chosen in (None, name) and (said := recognise(head, reading)):
                return readable_by_spark(head.file, suffix, links), said
        if whole:
            break
    first = next((line for line in head.lines if line.strip()), None)
    if first is None:
        raise HistoryError(f"{file.name} holds no recognisable event: it is empty")
    if re.match(r"\s*(\[\s*(\{|$)|\{\s*$)", first):
        raise HistoryError(
            f"{file.name} is one JSON document. Write one event a line, as `jq -c '.[]'` does."
        )
    raise HistoryError(
        f"{file.name} holds no recognisable event in {chosen or 'any of: ' + ', '.join(FORMAT_NAMES)}. "
        f"It begins: {first[:80]!r}"
    )


def _head(file: LogFile, content: bytes, whole: bool) -> Head:
    encoding = detect_encoding(content)
    lines = re.split(r"\r\n?|\n", content.decode(encoding, errors="replace"))
    for number, line in enumerate(lines, start=1):
        if len(line) > MAX_LINE_CHARACTERS:
            raise HistoryError(f"{file.name}:{number}: the line is over {MAX_LINE_CHARACTERS:,} characters")
    complete = lines if whole else lines[:-1]
    return Head(replace(file, encoding=encoding), [line.removeprefix(BYTE_ORDER_MARK) for line in complete])


def _require_events(spark: SparkSession, doubtful: dict[LogFile, Recognised], reading: Reading) -> None:
    """Read the files whose heads prove nothing, and refuse the first that has no event we know."""
    if not doubtful:
        return
    flawed = """startswith(aside, '{"file"') OR startswith(aside, '{"unknown"')"""
    rows = sql.aggregate(
        _read(spark, doubtful, reading),
        ["file"],
        good=f"count_if(aside IS NULL OR NOT ({flawed} OR aside = '{{}}'))",
        other="count_if(aside = '{}')",
        flaw=f"max(if({flawed}, struct(aside, id), NULL))",
    ).collect()
    by_path = {path_of(row.file): row for row in rows}
    for file in doubtful:
        row = by_path.get(file.spark_path)
        if row and (row.good or (row.other and not row.flaw)):
            continue
        flaw = json.loads(row.flaw.aside) if row else {}
        if "unknown" in flaw:
            cause = f"it has events such as {flaw['unknown']!r}. Rename them, as with --map deliver=NAME."
        else:
            cause = f"of a line such as {row.flaw.id!r}, {flaw['problem']}" if row else "it has no records"
        raise HistoryError(f"{file.name} holds no recognisable event: {cause}")
