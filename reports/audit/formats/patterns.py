"""Plain text, read by the user's patterns.

Polars' engine takes time in proportion to the line, whatever the pattern. What it lacks, such as look-ahead,
goes to a backtracking engine, under a time limit.
"""

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

import polars as pl
import regex

from onemaster.reports.audit.base.options import LinePattern, Reading
from onemaster.reports.audit.formats import delimited, json_lines, line_shapes
from onemaster.reports.audit.formats.layout import Head, LineLayout
from onemaster.reports.history import spelling
from onemaster.reports.history.reading import HistoryError

MAX_SECONDS = 5
_SECONDS_A_LINE = 0.002

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P?<\w+>|.", re.DOTALL)
_LEADING_TIME = r"^\W?(?P<ts>\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?)"


@dataclass(frozen=True)
class Patterns(LineLayout):
    name = "text"
    around: LineLayout | None = None
    """The JSON or the table that gives the other fields, and perhaps the text."""
    spans_lines: bool = False
    """A pattern takes in a line break."""

    @property
    def in_one_piece(self) -> bool:
        return self.around.in_one_piece if self.around else self.spans_lines

    def records(self, lines: pl.DataFrame, reading: Reading) -> pl.DataFrame:
        left = self.around.records(lines, reading) if self.around else lines
        subject = "text" if "text" in left.columns else "line"
        if left[subject].str.contains_any(["\x1b", "\xa0"]).any():
            # A terminal's colours, and the space of a web page that the log was copied from.
            plain = pl.col(subject).str.replace_all(r"\x1b\[[0-9;]*m", "")
            left = left.with_columns(plain.str.replace_all("\xa0", " ", literal=True))
        times = (_up_to_the_time(line.pattern) for line in reading.lines)
        beginning = next(filter(None, times), _LEADING_TIME)
        if self.spans_lines and not self.around:
            left = _with_continuations(left, _matches(left["line"], beginning))
        left, parts = left.with_row_index("row").with_columns(shape=line_shapes.shapes_of(left[subject])), []
        for line in reading.lines:
            matched = _matches(left[subject], line.pattern, left["shape"])
            part = _with_groups(left.filter(matched), subject, line, reading)
            if "ts" not in part.columns and "stamp" not in part.columns:
                part = part.with_columns(ts=_groups(part[subject], _LEADING_TIME, part["shape"])["ts"])
            parts.append(part)
            left = left.filter(~matched)
        # Other talk is dated too: it shows for how long the log ran, and when its client reconnected.
        if "ts" not in left.columns and (beginning != _LEADING_TIME or "stamp" not in left.columns):
            left = left.with_columns(_groups(left[subject], beginning, left["shape"]).select("^(ts|date)$"))
        parts.append(left.with_columns(talk=True))
        records = pl.concat(parts, how="diagonal")
        return records if records["row"].is_sorted() else records.sort("row")


def _with_continuations(lines: pl.DataFrame, begins: pl.Series) -> pl.DataFrame:
    records = lines.group_by(begins.cum_sum().alias("record"), maintain_order=True)
    return records.agg(pl.col("line").str.join("\n"), pl.exclude("line").first()).drop("record")


def first_group(texts: pl.Series, pattern: str) -> pl.Series:
    """Or the whole match, if it has no group."""
    tokens = _TOKEN.findall(pattern)
    plain = [at for at, token in enumerate(tokens[:-1]) if token == "(" and tokens[at + 1] != "?"]
    if not group_names(pattern):
        tokens = (
            [*tokens[: plain[0]], "(?P<id>", *tokens[plain[0] + 1 :]] if plain else ["(?P<id>", *tokens, ")"]
        )
    return _groups(texts, "".join(tokens)).to_series()


def _with_groups(lines: pl.DataFrame, subject: str, line: LinePattern, reading: Reading) -> pl.DataFrame:
    columns: dict[str, pl.Series | pl.Expr] = {}
    if group_names(line.pattern):
        found = _groups(lines[subject], line.pattern, lines["shape"])
        groups = {spelling.plain_name(each.name): each for each in found}
        for field, name in ({"date": "date"} | reading.wanted).items():
            if (group := groups.get(spelling.plain_name(name), groups.get(field))) is not None:
                columns[field] = group
    columns |= {"ours" if field == "event" else field: pl.lit(value) for field, value in line.constants}
    return lines.with_columns(**columns)


def group_names(pattern: str) -> list[str]:
    return list(_backtracking(pattern).groupindex)


def _portable(pattern: str) -> str:
    r"""Java's \Q...\E is new to both engines, and Polars takes \< and \> for the ends of a word."""
    unquoted = re.sub(r"\\Q(.*?)(?:\\E|$)|\\.", lambda m: m[0] if m[1] is None else re.escape(m[1]), pattern)
    return re.sub(r"\\(.)", lambda m: m[1] if m[1] in "<>" else m[0], unquoted)


@cache
def _backtracking(pattern: str) -> regex.Pattern[str]:
    try:
        return regex.compile(_portable(pattern))
    except (regex.error, RecursionError, OverflowError) as error:
        raise ValueError(f"is not a regular expression: {error}") from None


@cache
def _linear(pattern: str) -> str | None:
    """The pattern for Polars, if it can run it. Groups that nobody reads would only slow it."""
    tokens = _TOKEN.findall(_portable(pattern))
    pairs = list(zip(tokens, [*tokens[1:], ""], strict=True))
    if any(token in "*+?}" and after == "+" for token, after in pairs):
        return None  # it would misread a possessive quantifier
    quick = "".join("(?:" if token == "(" and after != "?" else token for token, after in pairs)
    try:
        pl.Series([""]).str.contains(quick)
    except pl.exceptions.PolarsError:
        return None
    return quick


def _searches(pattern: str, lines: Iterable[str | None]) -> Iterator[regex.Match[str] | None]:
    """The time is for all lines together, or a million slow ones would never end either."""
    deadline = time.thread_time() + MAX_SECONDS
    for line in lines:
        deadline += _SECONDS_A_LINE
        try:
            seconds = min(max(deadline - time.thread_time(), _SECONDS_A_LINE), MAX_SECONDS)
            yield None if line is None else _backtracking(pattern).search(line, timeout=seconds)
        except TimeoutError:
            raise HistoryError(
                f"the pattern '{pattern}' backtracks for over {MAX_SECONDS} s, lastly on the line "
                f"{str(line)[:200]!r}. Take out any repetition inside a repetition, as in (a+)+."
            ) from None


def _matches(lines: pl.Series, pattern: str, shapes: pl.Series | None = None) -> pl.Series:
    if alike := _alike(lines, pattern, shapes):
        return _matches(alike[0], pattern).gather(alike[1])
    if quick := _linear(pattern):
        return lines.str.contains(quick).fill_null(False)
    return pl.Series(list(map(bool, _searches(pattern, lines))), dtype=pl.Boolean)


def _groups(lines: pl.Series, pattern: str, shapes: pl.Series | None = None) -> pl.DataFrame:
    names = group_names(pattern)
    if alike := _alike(lines, pattern, shapes):
        # Only the backtracking engine tells where a group is. It gets little time, and must agree.
        with suppress(TimeoutError):
            found = [_backtracking(pattern).search(line, timeout=0.01) for line in alike[0]]
            if line_shapes.cut(alike[0], found, names).equals(_groups(alike[0], pattern)):
                return line_shapes.cut(lines, found, names, alike[1])
    if quick := _linear(pattern):
        return lines.str.extract_groups(quick).struct.unnest()
    found = list(_searches(pattern, lines))
    columns = {name: [match[name] if match else None for match in found] for name in names}
    return pl.DataFrame(columns, schema=dict.fromkeys(names, pl.String))


def _alike(lines: pl.Series, pattern: str, shapes: pl.Series | None) -> tuple[pl.Series, pl.Series] | None:
    return (
        None
        if shapes is None or line_shapes.tells_digits_apart(pattern)
        else line_shapes.examples(lines, shapes)
    )


@cache
def _up_to_the_time(pattern: str) -> str | None:
    """The pattern as far as the end of its `ts`, which most lines of the log will match."""
    tokens, depth, seen = _TOKEN.findall(_portable(pattern)), 0, False
    for position, token in enumerate(tokens, 1):
        seen |= token in ("(?<ts>", "(?P<ts>")
        depth += token.startswith("(") - (token == ")")
        if seen and depth == 0:
            return "".join(tokens[:position])
    return None


def _takes_a_line_break(pattern: str) -> bool:
    tokens = set(_TOKEN.findall(pattern))
    return bool(tokens & {r"\n", r"[\s\S]", r"[\r\n]"} or re.match(r"\^?\(\?[a-z]*s", pattern))


def recognise(head: Head, reading: Reading) -> Patterns:
    groups = {spelling.plain_name(name) for line in reading.lines for name in group_names(line.pattern)}
    others = tuple(
        (field, name) for field, name in reading.columns if spelling.plain_name(name) not in groups
    )
    if not others or reading.format == "text":
        return Patterns(spans_lines=any(_takes_a_line_break(line.pattern) for line in reading.lines))
    outer = replace(reading, columns=others)
    return Patterns(json_lines.recognise(head, outer) or delimited.recognise(head, outer))
