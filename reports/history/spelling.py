"""How a history's names, flags and times may be spelled, for `check` and the audit alike."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from decimal import Decimal
from zoneinfo import ZoneInfo

SEND_EVENTS = ("send", "send_ok", "send_fail")
CONSUME_EVENTS = ("deliver", "ack", "ack_ok", "ack_fail")
MESSAGE_EVENTS = SEND_EVENTS + CONSUME_EVENTS
SUBSCRIPTION_EVENTS = ("subscribe_ok", "unsubscribe")
RUN_EVENTS = ("start", "end")
KNOWN_EVENTS = MESSAGE_EVENTS + SUBSCRIPTION_EVENTS + RUN_EVENTS + ("nack", "nack_ok")

TOPIC_PREFIXES = ("/topic/", "topic://")

TRUE_WORDS = ("true", "t", "yes", "y", "1", "1.0")
FALSE_WORDS = ("false", "f", "no", "n", "0", "0.0", "")

MICROSECONDS_PER = {"s": Decimal(10**6), "ms": Decimal(1000), "us": Decimal(1), "ns": Decimal("0.001")}
# A number is in the unit that puts it between these two moments (2001 and 2100); failing that, microseconds.
PLAUSIBLE_SECONDS = (1_000_000_000, 4_102_444_800)
LATEST_MICROSECOND = PLAUSIBLE_SECONDS[1] * 10**6

# An exponent needs its digits: a spreadsheet's 1.79E+15 has lost the time.
NUMBER = r"[0-9]{1,19}(\.[0-9]{1,18})?|[0-9]\.[0-9]{9,18}[eE]\+?[0-9]{1,2}"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {"sept": 9} | {
    name: number for number, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])
}
# Only the abbreviations that have one common meaning: IST, CST and BST have several.
_ZONE_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "JST": 9}
ZONE = r"(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|[A-Za-z]+(?:/[\w+-]+)*"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    rf"(?:\s?(?P<half>[AaPp][Mm]))? ?(?P<zone>{ZONE})?(?:\[[\w/+-]+\]|(?<=\d) [A-Z]{{3,4}})?"
)
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>[A-Za-z]{3,9})", r"(?P<year>\d{4})"
# Slashes with the year last are left out: 01/02/2026 is in January or in February.
TIME_SPELLINGS = tuple(
    re.compile(date + _CLOCK, re.ASCII)
    for date in (
        rf"{_YEAR}[-/.](?P<month>\d\d?)[-/.]{_DAY}(?:T| +)",
        rf"{_DAY}\.(?P<month>\d\d?)\.{_YEAR},? +",
        rf"{_WEEKDAY}{_DAY}[ /-]{_MONTH}[ /-]{_YEAR}(?:,? +|:)",
        rf"{_WEEKDAY}{_MONTH} +{_DAY},? {_YEAR}(?:,| @)? +",
    )
)


def plain_name(name: str) -> str:
    """`Send OK`, ` send-ok ` and `SEND_OK` are all `send_ok`."""
    return re.sub(r"[ -]+", "_", name.strip().lower())


def parse_flag(value: object) -> bool:
    word = "" if value is None else str(value).strip().lower()
    if word not in TRUE_WORDS + FALSE_WORDS:
        raise ValueError(f"{str(value)[:40]!r} is neither true nor false")
    return word in TRUE_WORDS


def parse_time(
    text: str,
    *,
    zone: tzinfo = UTC,
    unit: str | None = None,
    spellings: Sequence[re.Pattern[str]] | None = None,
    year: int = 1970,
    fold: int = 0,
) -> int:
    """Microseconds since the epoch, from an epoch number or a date that has only one meaning.

    `zone`, `year` and `fold` fill in what the text leaves out. `spellings` replace all the usual ones.
    """
    text = text.strip()
    if spellings is None and re.fullmatch(NUMBER, text):
        microseconds = int(Decimal(text) * MICROSECONDS_PER[unit]) if unit else _scale(Decimal(text))
    else:
        moment = parse_date(text, spellings, year)
        moment = moment.replace(tzinfo=moment.tzinfo or zone, fold=fold)
        microseconds = (moment - _EPOCH) // timedelta(microseconds=1)
    if not 0 <= microseconds <= LATEST_MICROSECOND:
        raise ValueError(f"{text} is out of range")
    return microseconds


def parse_date(text: str, spellings: Sequence[re.Pattern[str]] | None = None, year: int = 1970) -> datetime:
    """Naive, if the text names no zone."""
    for spelling in spellings or TIME_SPELLINGS:
        if found := spelling.fullmatch(text):
            return _date_of({name: part for name, part in found.groupdict().items() if part}, year)
    if spellings:
        raise ValueError(f"{text} is not in the given format")
    return datetime.fromisoformat(text)


def _date_of(parts: dict[str, str], year: int) -> datetime:
    month, hour = parts.get("month", "1"), int(parts.get("hour", 0))
    if half := parts.get("half"):
        if hour > 12:
            raise ValueError(f"there is no hour {hour} {half}")
        hour = hour % 12 + 12 * (half.lower() == "pm")
    return datetime(
        int(parts.get("year", year)) + 2000 * (len(parts.get("year", "")) == 2),
        int(month) if month.isdigit() else _MONTH_NUMBERS.get(month.lower(), 0),
        int(parts.get("day", 1)),
        hour,
        int(parts.get("minute", 0)),
        int(parts.get("second", 0)),
        int(parts.get("fraction", "")[:6].ljust(6, "0")),
        parse_zone(parts["zone"]) if "zone" in parts else None,
    )


def parse_zone(name: str) -> tzinfo:
    """`Europe/Paris`, `+01:00`, `UTC+1` or `CET`."""
    if found := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?):?([0-5]\d)?", name):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    if name.upper() in _ZONE_HOURS:
        return timezone(timedelta(hours=_ZONE_HOURS[name.upper()]))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as Europe/Paris or +01:00") from None


def parse_region(name: str) -> tzinfo:
    """The zone of a whole log. Here CET has a summer time, which after a time of day it has not."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return parse_zone(name)


def format_time(microseconds: int) -> str:
    """In UTC, to the millisecond."""
    return f"{_EPOCH + timedelta(microseconds=microseconds):%Y-%m-%d %H:%M:%S.%f}"[:-3]


def _scale(number: Decimal) -> int:
    earliest, latest = (seconds * 10**6 for seconds in PLAUSIBLE_SECONDS)
    for factor in MICROSECONDS_PER.values():
        if earliest <= number * factor < latest:
            return int(number * factor)
    if number != int(number):
        raise ValueError(f"{number} is in no known unit")  # a spreadsheet's count of days, perhaps
    return int(number)
