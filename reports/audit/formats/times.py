"""A column of times as microseconds since the epoch. What `spelling.parse_time` refuses comes out null.

That function decides what a text means. To be quick, it is asked once for each minute, and the seconds are
added for the whole column at once.
"""

import re
from functools import lru_cache
from string import ascii_letters, digits
from typing import NamedTuple

import polars as pl

from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats.time_formats import spelling_of
from onemaster.reports.history import spelling
from onemaster.reports.history.events import MICROSECONDS

_MINUTE = 60 * MICROSECONDS
_TS = pl.col("ts")
_SECONDS = re.compile(r"(.*\d:\d\d:)(\d\d(?:[.,]\d{1,9})?)((?:\D.*)?)", re.ASCII)
_CLASSES = dict.fromkeys(digits, "[0-9]") | dict.fromkeys(ascii_letters, "[A-Za-z]")
_MAX_SHAPES = 24
_MAX_CHARACTERS = 80


class Calendar(NamedTuple):
    """How one file's times are read."""

    timezone: str | None = None
    unit: str | None = None
    time_format: str | None = None
    year: int = 1970
    """For a format that has a month and no year."""

    @classmethod
    def of(cls, reading: Reading, year: int) -> "Calendar":
        parts = spelling_of(reading.time_format).groupindex if reading.time_format else {}
        return cls(
            reading.timezone, reading.time_unit, reading.time_format, year if "month" in parts else 1970
        )

    def parse(self, text: str, fold: int = 0) -> int | None:
        try:
            return spelling.parse_time(
                text,
                zone=spelling.parse_region(self.timezone or "UTC"),
                unit=self.unit,
                spellings=[spelling_of(self.time_format)] if self.time_format else None,
                year=self.year,
                fold=fold,
            )
        except (ValueError, OverflowError):
            return None


def to_microseconds(texts: pl.Series, calendar: Calendar) -> pl.Series:
    if texts.null_count() == len(texts):
        return texts.cast(pl.Int64)
    dated = calendar.time_format or texts.drop_nulls().head(100).str.contains(":", literal=True).any()
    found = _dates(texts, calendar) if dated else _numbers(texts, calendar)
    if found.null_count() > texts.null_count():
        rest = texts.filter(found.is_null()).drop_nulls().unique()
        parsed = pl.Series([calendar.parse(text) for text in rest], dtype=pl.Int64)
        found = found.fill_null(texts.replace_strict(rest, parsed, default=None, return_dtype=pl.Int64))
    return found


def from_integers(numbers: pl.Expr, unit: str | None) -> pl.Expr:
    def scaled(unit: str) -> pl.Expr:
        return numbers // 1000 if unit == "ns" else numbers * int(spelling.MICROSECONDS_PER[unit])

    def within(unit: str, low: int, high: int) -> pl.Expr:
        first, last = (int(bound * MICROSECONDS / spelling.MICROSECONDS_PER[unit]) for bound in (low, high))
        return numbers.is_between(first, last, closed="left")

    result = pl.when(within(unit or "us", 0, spelling.PLAUSIBLE_SECONDS[1])).then(scaled(unit or "us"))
    if unit:
        return result
    guesses = (
        pl.when(within(each, *spelling.PLAUSIBLE_SECONDS)).then(scaled(each)) for each in ("s", "ms", "ns")
    )
    return pl.coalesce(*guesses, result)


def _numbers(texts: pl.Series, calendar: Calendar) -> pl.Series:
    whole = texts.to_frame("ts").select(pl.when(_TS >= "0").then(_TS.cast(pl.Int64, strict=False)))  # no sign
    found = whole.select(from_integers(_TS, calendar.unit)).to_series()
    if found.null_count() == texts.null_count() or calendar.unit not in (None, "s"):
        return found
    parts = texts.str.extract_groups(r"^([1-3][0-9]{9})\.([0-9]{1,6})[0-9]{0,12}$").struct.unnest()
    seconds, fraction = parts["1"].cast(pl.Int64), parts["2"].str.pad_end(6, "0").cast(pl.Int64)
    return found.fill_null(seconds * MICROSECONDS + fraction)


def _dates(texts: pl.Series, calendar: Calendar) -> pl.Series:
    """The texts of one shape have their seconds in one place. A log has few shapes."""
    found, left = pl.repeat(None, len(texts), dtype=pl.Int64, eager=True), texts
    for attempt in range(_MAX_SHAPES):
        if attempt == 1:  # in other talk, what stands in the time's place may be anything
            left = left.set(~left.str.contains(r"[0-9]:[0-9]{2}:[0-9]{2}").fill_null(False), None)
        if left.null_count() == len(left):
            break
        at = left.is_not_null().arg_true()[0]
        sample = left[at][:_MAX_CHARACTERS]
        head, seconds, tail = parts.groups() if (parts := _SECONDS.fullmatch(sample)) else (sample, "", "")
        alike = left.str.contains(f"^{_shape(head)}{_shape(seconds)}{_shape(tail)}$").fill_null(False)
        if seconds and alike.all():
            return _of_one_shape(left, len(head), seconds, calendar)
        if seconds:
            found.scatter(alike.arg_true(), _of_one_shape(left.filter(alike), len(head), seconds, calendar))
        left = left.set(alike, None).scatter(at, None)
    return found


def _shape(text: str) -> str:
    return "".join(_CLASSES.get(character) or rf"\x{{{ord(character):x}}}" for character in text)


def _of_one_shape(texts: pl.Series, begin: int, sample: str, calendar: Calendar) -> pl.Series:
    before, after = texts.str.head(begin), texts.str.slice(begin + len(sample))
    new = before.ne_missing(before.shift()) | after.ne_missing(after.shift())
    minutes: list[int | None] = [None]
    latest, zeros = 0, re.sub(r"\d", "0", sample[2:])
    for head, tail in zip(before.filter(new), after.filter(new), strict=True):
        first, second = _minute(calendar, head, zeros + tail)
        # In the hour that comes twice, a log shows by going back that it is the second time.
        began = second if first is not None and first < second and first < latest - _MINUTE else first
        minutes.append(began)
        latest = max(latest, began or 0)
    written = texts.str.slice(begin, len(sample))
    seconds = (written.str.replace(",", ".", literal=True) if "," in sample else written).cast(pl.Float64)
    # The nudge is far below a nanosecond, and above the error of a float.
    within = (seconds * MICROSECONDS + 1e-4).cast(pl.Int64).set(seconds >= 60, None)
    return pl.Series(minutes, dtype=pl.Int64).gather(new.cum_sum()) + within


@lru_cache(maxsize=2**16)
def _minute(calendar: Calendar, before: str, after: str) -> tuple[int | None, int]:
    """When it began, the first time and the second, if it is the seconds that stand between these texts."""
    began = calendar.parse(f"{before}00{after}")
    if began is None or calendar.parse(f"{before}01{after}") != began + MICROSECONDS:
        return None, 0
    return began, calendar.parse(f"{before}00{after}", fold=1) or 0
