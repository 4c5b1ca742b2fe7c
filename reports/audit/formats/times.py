"""A column of times as microseconds since the epoch. What `spelling.parse_time` refuses comes out null.

That function decides what a text means. To be quick, it is asked once for each minute, and the seconds are
added for the whole column at once.
"""

from functools import lru_cache
from typing import NamedTuple

import polars as pl

from onemaster.reports.audit.formats.time_formats import spelling_of
from onemaster.reports.audit.options import Reading
from onemaster.reports.history import spelling
from onemaster.reports.history.events import MICROSECONDS

_MINUTE = 60 * MICROSECONDS
_TS = pl.col("ts")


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
                zone=spelling.parse_zone(self.timezone or "UTC"),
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
    dated = calendar.time_format or ":" in texts.drop_nulls()[0]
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
    parts = texts.str.splitn(":", 3).struct.rename_fields(["hour", "minute", "rest"]).struct.unnest()
    rest = pl.col("rest")
    parts = parts.with_columns(zone=rest.str.strip_chars_start("0123456789.,"))
    width = rest.str.len_bytes() - pl.col("zone").str.len_bytes()
    key = pl.col("hour", "minute", "zone")
    parts = parts.with_columns(
        seconds=rest.str.strip_suffix(pl.col("zone"))
        .str.replace(",", ".", literal=True)
        .cast(pl.Float64, strict=False),
        two_digits=(width == 2) | (width > 3),
        new=pl.any_horizontal(key.ne_missing(key.shift())) | (pl.int_range(pl.len()) == 0),
    )
    minutes: list[int | None] = [None]
    latest = 0
    for hour, minute, zone in parts.filter("new").select(key).iter_rows():
        first, second = _minute(calendar, f"{hour}:{minute}:", zone) if zone is not None else (None, 0)
        # In the hour that comes twice, a log shows by going back that it is the second time.
        began = second if first is not None and first < second and first < latest - _MINUTE else first
        minutes.append(began)
        latest = max(latest, began or 0)
    seconds = pl.col("seconds")
    # The nudge is far below a nanosecond, and above the error of a float.
    within = pl.when((seconds < 60) & pl.col("two_digits")).then(
        (seconds * MICROSECONDS + 1e-4).cast(pl.Int64)
    )
    return (
        pl.Series(minutes, dtype=pl.Int64).gather(parts["new"].cum_sum()) + parts.select(within).to_series()
    )


@lru_cache(maxsize=2**16)
def _minute(calendar: Calendar, before: str, after: str) -> tuple[int | None, int]:
    """When it began, the first time and the second, if it is the seconds that stand between these texts."""
    began = calendar.parse(f"{before}00{after}")
    if began is None or calendar.parse(f"{before}01{after}") != began + MICROSECONDS:
        return None, 0
    return began, calendar.parse(f"{before}00{after}", fold=1) or 0
