"""The history format as CSV or TSV, as spreadsheets and databases export it."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit import sql
from onemaster.reports.audit.files import LogFile
from onemaster.reports.audit.formats import fields, times
from onemaster.reports.audit.formats.layout import Head, Layout, Recognised
from onemaster.reports.audit.formats.lines import read_lines
from onemaster.reports.audit.options import Reading
from onemaster.reports.history.spelling import KNOWN_EVENTS

MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_ROUNDED_NUMBER = r"^\d([.,]\d{1,5})?E\+\d\d$"


@dataclass(frozen=True)
class Delimited(Layout):
    name = "csv"
    delimiter: str
    positions: tuple[tuple[str, int], ...]
    width: int
    preamble: frozenset[str]
    """The header, and the title lines above it."""
    multiline: bool
    whole_times: bool

    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        between = rf"\x{ord(self.delimiter):02x}"
        padding = r"[ ]*+"
        in_quotes = r'"(?:[^"]++|"")*+"'
        field = rf'(?:{padding}{in_quotes}{padding}|(?!{padding}")[^{between}\r\n]*+)'
        record = rf"(?=[^\r\n])\ufeff?{field}(?:{between}{field})*+[^\r\n]*+"
        lines = read_lines(spark, files, record if self.multiline else None)
        empty = sql.matches("line", rf'^[\s"\x1a{between}]*+$')
        records = lines.where(f"NOT ({empty} OR {sql.one_of('line', self.preamble)})")

        # Spark's CSV parser guesses at stray quotes; this split is exact, or the record is unreadable.
        quoted = sql.case(
            (
                sql.matches("line", rf"^{field}(?:{between}{field})*+\z"),
                f"transform(regexp_extract_all(concat({sql.text(self.delimiter)}, line), "
                f"{sql.text(f'{between}({field})')}, 1), cell -> {_unquoted('trim(cell)')})",
            )
        )
        plain = f"split(line, {sql.text(chr(92) + '|' if self.delimiter == '|' else self.delimiter)})"
        cells = sql.select(records, "*", cells=f"""if(contains(line, '"'), {quoted}, {plain})""")
        columns = {name: f"trim(get(cells, {position}))" for name, position in self.positions}
        surplus = f"trim(array_join(slice(cells, {self.width + 1}, size(cells)), '')) != ''"
        problem = sql.case(
            ("NOT is_valid_utf8(line)", "'it is not UTF-8'"),
            ("cells IS NULL", "'a quote is not closed, or text follows it'"),
            (f"size(cells) < {self.width}", "'it has fewer fields than the header'"),
            (f"size(cells) > {self.width} AND {surplus}", "'it has more fields than the header'"),
            (sql.matches(columns["id"], _ROUNDED_NUMBER), "'a spreadsheet has rounded its id'"),
        )
        ts = times.from_integer(f"try_cast({columns['ts']} AS bigint)", reading) if self.whole_times else None
        return fields.history_rows(cells, columns, reading, ts=ts, problem=problem)


def _unquoted(cell: str) -> str:
    return (
        f"""if(startswith({cell}, '"'), replace(substr({cell}, 2, length({cell}) - 2), '""', '"'), {cell})"""
    )


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error:
        return  # Spark finds and counts the bad record


def recognise(head: Head, reading: Reading) -> Recognised | None:
    candidates = [
        (number, delimiter, names)
        for number, line in enumerate(head.lines[:MAX_TITLE_LINES])
        for delimiter in _DELIMITERS
        for names in _rows([line], delimiter)
        if len(names) >= 3
    ]
    if not candidates:
        return None
    number, delimiter, names = max(
        candidates, key=lambda c: (len(fields.match_columns(c[2], reading)), -c[0])
    )
    named_so = reading.format or any(suffix in head.file.name.lower() for suffix in (".csv", ".tsv"))
    if not fields.match_columns(names, reading) and not named_so:
        return None
    while not names[-1].strip() and len(names) > 1:
        names.pop()
    found = fields.require_columns(head.file.name, names, reading)
    positions = tuple((field, names.index(name)) for field, name in found.items())
    rows = list(_rows(head.lines[number + 1 :], delimiter))
    # Rows above the header that are events must not pass for titles.
    titles = [
        line for line in head.lines[:number] if not _is_event(line, delimiter, dict(positions), reading)
    ]
    records = [{field: row[at].strip() for field, at in positions} for row in rows if len(row) >= len(names)]
    layout = Delimited(
        delimiter,
        positions,
        len(names),
        frozenset([*titles, head.lines[number]]),
        multiline=any("\n" in cell for row in rows[:-1] for cell in row),
        whole_times=fields.has_whole_times((record["ts"] for record in records if record["ts"]), reading),
    )
    return fields.recognise_records(layout, records, reading)


def _is_event(line: str, delimiter: str, positions: dict[str, int], reading: Reading) -> bool:
    at = positions["event"]
    return any(
        len(row) > at and reading.our_event(row[at]) in KNOWN_EVENTS for row in _rows([line], delimiter)
    )
