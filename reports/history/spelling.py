"""How a history's names, flags and times may be spelled. The Spark audit follows the same tables."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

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


def plain_name(name: str) -> str:
    """`Send OK`, ` send-ok ` and `SEND_OK` are all `send_ok`."""
    return re.sub(r"[ -]+", "_", name.strip().lower())


def parse_flag(value: object) -> bool:
    word = "" if value is None else str(value).strip().lower()
    if word not in TRUE_WORDS + FALSE_WORDS:
        raise ValueError(f"{str(value)[:40]!r} is neither true nor false")
    return word in TRUE_WORDS


def parse_time(text: str) -> int:
    """Microseconds since the epoch, from an epoch number or ISO 8601 (UTC if it names no zone)."""
    text = text.strip()
    if re.fullmatch(NUMBER, text):
        microseconds = _scale(Decimal(text))
    else:
        moment = datetime.fromisoformat(text)
        microseconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
    if not 0 <= microseconds <= LATEST_MICROSECOND:
        raise ValueError(f"{text} is out of range")
    return microseconds


def _scale(number: Decimal) -> int:
    earliest, latest = (seconds * 10**6 for seconds in PLAUSIBLE_SECONDS)
    for factor in MICROSECONDS_PER.values():
        if earliest <= number * factor < latest:
            return int(number * factor)
    if number != int(number):
        raise ValueError(f"{number} is in no known unit")  # a spreadsheet's count of days, perhaps
    return int(number)
