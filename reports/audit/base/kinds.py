"""What a record is, as a number. A message's events are bits, since one line may tell of two."""

from collections.abc import Iterable

from onemaster.reports.history import spelling

BITS = {name: 1 << position for position, name in enumerate(spelling.MESSAGE_EVENTS)}
SEND, SEND_OK, SEND_FAIL, DELIVER, ACK, ACK_OK, ACK_FAIL = BITS.values()
CONSUMED = DELIVER | ACK_OK
RECEIVED = ACK_FAIL << 1
"""A span's `receive`: a delivery that a `process` span tells of again, or a consumption if none ever does."""

CONTROL = -1
"""A `start`, an `end` or a subscription's event."""
CONNECTED = -2
RECONNECTED = -3
OTHER_EVENT = -4
TALK = -5
UNREADABLE = -6

_NUMBERS = BITS | {
    "consumed": CONSUMED,
    "received": RECEIVED,
    "connected": CONNECTED,
    "reconnected": RECONNECTED,
}
_NUMBERS |= dict.fromkeys(spelling.RUN_EVENTS + spelling.SUBSCRIPTION_EVENTS, CONTROL)


def kind_of(names: Iterable[str]) -> int:
    kind = 0
    for name in names:
        kind |= _NUMBERS.get(name, OTHER_EVENT)
    return kind or OTHER_EVENT


def name_of(kind: int) -> str:
    named = (name for name, number in _NUMBERS.items() if number == kind)
    return next(named, "+".join(name for name, bit in BITS.items() if kind & bit))
