"""CSV or TSV, as spreadsheets and databases export it."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from onemaster.reports.audit.base.options import REQUIRED_FIELDS, Reading
from onemaster.reports.audit.formats.layout import Head, LineLayout, match_columns, require_columns

MAX_TITLE_LINES = 50
_DELIMITERS = ",;\t|"
_ROUNDED_NUMBER = r"^\d([.,]\d{1,5})?E\+\d\d$"
_NULLS = ["NULL", "\\N"]
# A rule under the header, or the count of rows that a database's client adds.
_DECORATION = r"^[-+=|,;`\s]*$|^```\w*$|^\(?\d+ (rows?|Zeilen?)\b"
_LINE = pl.col("line")


@dataclass(frozen=True)
class Delimited(LineLayout):
    name = "csv"
    delimiter: str
    positions: tuple[tuple[str, int], ...]
    header: tuple[str, ...]
    preamble: frozenset[str]
    """The header, and the title lines above it."""
    multiline: bool

    @property
    def in_one_piece(self) -> bool:
        return self.multiline

    @property
    def _between(self) -> str:
        return rf"\x{ord(self.delimiter):02x}"

    @property
    def _cell(self) -> str:
        return rf' *"(?:[^"]|"")*" *| *(?:[^" {self._between}][^{self._between}]*)?'

    def records(self, lines: pl.DataFrame, reading: Reading) -> pl.DataFrame:
        lines = lines.filter(pl.all_horizontal(line != _LINE for line in self.preamble))
        width = len(self.header)
        if lines["line"].str.contains('"', literal=True).any():
            lines = self._with_whole_records(lines)
            cells = self._quoted_cells(lines["line"])
        else:
            cells = lines["line"].str.splitn(self.delimiter, width + 1).struct.unnest()
        texts = {field: pl.nth(at).str.strip_chars(" ") for field, at in self.positions}
        found = cells.select(
            **texts,
            unclosed=pl.nth(0).is_null(),
            short=pl.nth(width - 1).is_null(),
            long=pl.nth(width).str.strip_chars(f" {self.delimiter}") != "",
        )
        found = pl.concat([lines, found], how="horizontal").with_columns(
            pl.when(~pl.col(field).is_in(_NULLS)).then(field) for field in texts
        )
        rounded = pl.col("id").str.contains(_ROUNDED_NUMBER) if "id" in texts else pl.lit(False)
        prose = ~_LINE.str.contains(self.delimiter, literal=True) & _LINE.str.contains(r"^\pL+:? ")
        # A whole row that begins with # is no comment: a spreadsheet's #N/A does so too.
        prose = (pl.col("short") & prose) | (pl.any_horizontal("short", "long") & _LINE.str.starts_with("#"))
        found = found.with_columns(talk=_LINE.str.contains(_DECORATION) | prose.fill_null(False))
        problem = (
            pl.when("talk")
            .then(None)
            .when("unclosed")
            .then(pl.lit("a quote is not closed, or text follows it"))
            .when("short")
            .then(pl.lit("it has fewer fields than the header"))
            .when("long")
            .then(pl.lit("it has more fields than the header"))
            .when(rounded)
            .then(pl.lit("a spreadsheet has rounded its id"))
        )
        return found.with_columns(problem=pl.coalesce("^problem$", problem))

    def _quoted_cells(self, lines: pl.Series) -> pl.DataFrame:
        """CSV parsers guess at stray quotes. This split is exact, or all its cells are null."""
        width, cell, between = len(self.header), self._cell, self._between
        sound = lines.str.contains(rf"^(?:{cell})(?:{between}(?:{cell}))*$")
        marked = pl.select(pl.when(sound).then(self.delimiter + lines)).to_series()
        cells = marked.str.extract_all(rf"{between}(?:{cell})")
        wanted = {0, width - 1, width, *dict(self.positions).values()}

        def text(at: int) -> pl.Expr:
            if at not in wanted:
                return pl.lit(None, pl.String)
            written = pl.first().list.get(at, null_on_oob=True).str.slice(1).str.strip_chars(" ")
            inside = (
                written.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
            )
            return pl.when(written.str.starts_with('"')).then(inside).otherwise(written)

        return cells.to_frame().select(text(at).alias(str(at)) for at in range(width + 1))

    def _with_whole_records(self, lines: pl.DataFrame) -> pl.DataFrame:
        """Joins the lines of a cell that has line breaks, if that gives a record of the header's width."""
        cell, between = self._cell, self._between
        texts = lines["line"]
        opening = texts.str.contains(rf'^(?:(?:{cell}){between})* *"(?:[^"]|"")*$').arg_true()
        if opening.is_empty():
            return lines
        odd = (texts.str.count_matches('"', literal=True) % 2 == 1).to_list()
        exact = re.compile(rf"(?>{cell})(?:{between}(?>{cell})){{{len(self.header) - 1}}}[ {between}]*")
        joined: list[str | None] = texts.to_list()
        for first in opening:
            last = next((at for at in range(first + 1, len(odd)) if odd[at]), first)
            record = "\n".join(texts[first : last + 1])
            if joined[first] is not None and exact.fullmatch(record):
                joined[first : last + 1] = [record, *[None] * (last - first)]
        return lines.with_columns(line=pl.Series(joined, dtype=pl.String)).drop_nulls("line")


def rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from reader
    except csv.Error:
        return  # the job finds and counts the bad record


def find_header(head: Head, reading: Reading) -> tuple[int, str, list[str]] | None:
    """Its line's number, its delimiter and its names: the first row with most of our fields or cells."""
    candidates = [
        (number, delimiter, [name.strip() for name in names])
        for number, line in enumerate(head.lines[:MAX_TITLE_LINES])
        for delimiter in _DELIMITERS
        for names in rows([line], delimiter)
        if len(names) >= 2
    ]

    def rank(candidate: tuple[int, str, list[str]]) -> tuple[int, int, int]:
        number, _, names = candidate
        return len(match_columns(names, reading)), sum(name[:1].isalpha() for name in names), -number

    return max(candidates, key=rank, default=None)


def is_named_as_a_table(head: Head) -> bool:
    return any(suffix in head.file.name.lower() for suffix in (".csv", ".tsv"))


def recognise(head: Head, reading: Reading) -> Delimited | None:
    if not (header := find_header(head, reading)):
        return None
    number, delimiter, names = header
    if not match_columns(names, reading) and not (reading.format or is_named_as_a_table(head)):
        return None
    while not names[-1] and len(names) > 1:
        names.pop()
    required = [
        *(() if reading.lines else REQUIRED_FIELDS),
        *(dict(reading.columns) if reading.described else ()),
    ]
    found = require_columns(head.file.name, names, reading, required)
    positions = {field: names.index(name) for field, name in found.items()}

    def is_event(line: str) -> bool:
        at = positions.get("event", len(line) + 1)
        return any(len(row) > at and reading.our_events(row[at]) for row in rows([line], delimiter))

    # Rows above the header that are events must not pass for titles.
    titles = [line for line in head.lines[:number] if line and not is_event(line)]
    below = list(rows(head.lines[number + 1 :], delimiter))
    multiline = any("\n" in cell for row in below[:-1] for cell in row)
    preamble = frozenset([*titles, head.lines[number]])
    return Delimited(delimiter, tuple(positions.items()), tuple(names), preamble, multiline)
