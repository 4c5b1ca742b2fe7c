"""Times as microseconds since the epoch, in SQL. A time that could mean two things comes out null."""

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException
from pyspark.sql import SparkSession

from onemaster.reports.audit import sql
from onemaster.reports.audit.options import Reading
from onemaster.reports.history import spelling
from onemaster.reports.history.reading import HistoryError

_ZONE = r"(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)"
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?"
_YEAR_FIRST = rf"^\d{{4}}[-/]\d\d?[-/]\d\d?[T ]{_CLOCK} ?{_ZONE}?$"
_NO_SECONDS = r"([T ]\d\d?:\d\d)(?!:)"
_CLOCK_FORMAT = "[,] H:mm[:ss[.SSSSSS]]"
# Slashes with the year last are left to --time-format: 01/02/2026 is in January or in February.
_OTHER_SPELLINGS = {
    r"^\d\d?\.\d\d?\.\d{4} ": "d.M.yyyy" + _CLOCK_FORMAT,
    r"^\d\d? \p{Alpha}{3} \d{4},? ": "d MMM yyyy" + _CLOCK_FORMAT,
    r"^\d\d?-\p{Alpha}{3}-\d{4} ": "d-MMM-yyyy" + _CLOCK_FORMAT,
    r"^\p{Alpha}{3} \d\d?, \d{4},? ": "MMM d, yyyy" + _CLOCK_FORMAT,
}


def from_integer(number: str, reading: Reading) -> str:
    def scaled(unit: str) -> str:
        return (
            f"{number} DIV 1000"
            if unit == "ns"
            else f"try_multiply({number}, {spelling.MICROSECONDS_PER[unit]})"
        )

    if reading.time_unit:
        return scaled(reading.time_unit)
    return sql.case(
        *((_plausible(number, unit), scaled(unit)) for unit in ("ms", "s", "ns")), otherwise=number
    )


def _from_decimal(number: str, reading: Reading) -> str:
    def scaled(unit: str) -> str:
        return f"try_cast(floor({number} * {spelling.MICROSECONDS_PER[unit]}) AS bigint)"

    if reading.time_unit:
        return scaled(reading.time_unit)
    branches = [(_plausible(number, unit), scaled(unit)) for unit in spelling.MICROSECONDS_PER]
    return sql.case(*branches, (f"{number} = floor({number})", scaled("us")))


def plausible_integers(reading: Reading) -> list[tuple[int, int, int, int]]:
    """For each unit that a time may be in: its range, and the fraction that makes it microseconds."""
    units = [reading.time_unit] if reading.time_unit else spelling.MICROSECONDS_PER
    return [(*_range_of(unit), *spelling.MICROSECONDS_PER[unit].as_integer_ratio()) for unit in units]


def _range_of(unit: str) -> tuple[int, int]:
    low, high = (int(bound * 10**6 / spelling.MICROSECONDS_PER[unit]) for bound in spelling.PLAUSIBLE_SECONDS)
    return low, high


def _plausible(number: str, unit: str) -> str:
    low, high = _range_of(unit)
    return f"{number} >= {low} AND {number} < {high}"


def from_text(value: str, reading: Reading) -> str:
    if reading.time_format:
        return _formatted(f"trim({value})", reading.time_format, reading)
    trimmed = f"trim({value})"
    return sql.case(
        (sql.matches(trimmed, _YEAR_FIRST), year_first(trimmed, reading)),
        (
            sql.matches(trimmed, f"^(?:{spelling.NUMBER})$"),
            _from_decimal(f"try_cast({trimmed} AS decimal(28, 9))", reading),
        ),
        *(
            (sql.matches(trimmed, sign), _formatted(trimmed, form, reading))
            for sign, form in _OTHER_SPELLINGS.items()
        ),
    )


def year_first(value: str, reading: Reading) -> str:
    """ISO 8601 and its near kin. The zone is always spelled out, so the session's own never matters."""
    zoned = sql.matches(value, rf":\d\d(?:[.,]\d+)? ?{_ZONE}$")
    with_seconds = f"regexp_replace(translate({value}, '/,', '-.'), {sql.text(_NO_SECONDS)}, '$1:00')"
    text = f"concat({with_seconds}, if({zoned}, '', {sql.text(' ' + reading.timezone)}))"
    return f"unix_micros(try_cast({text} AS timestamp))"


def _formatted(value: str, pattern: str, reading: Reading) -> str:
    if not any(letter in "VzOXxZ" for part in pattern.split("'")[::2] for letter in part):
        value, pattern = f"concat({value}, {sql.text(' ' + reading.timezone)})", pattern + " VV"
    return f"unix_micros(try_to_timestamp({value}, {sql.text(pattern)}))"


def check_format(spark: SparkSession, reading: Reading) -> None:
    if reading.time_format:
        try:
            spark.sql(f"SELECT date_format(timestamp_seconds(0), {sql.text(reading.time_format)})").collect()
        except (PySparkException, Py4JJavaError):
            raise HistoryError(
                f"--time-format {reading.time_format!r} is not a Spark pattern such as 'dd/MM/yyyy HH:mm:ss'"
            ) from None


def in_range(microseconds: str) -> str:
    return f"if({microseconds} BETWEEN 0 AND {spelling.LATEST_MICROSECOND}, {microseconds}, NULL)"
