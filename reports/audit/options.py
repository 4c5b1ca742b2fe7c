"""What the user may say about how to read the logs, and how to judge them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from onemaster.reports.history import spelling
from onemaster.reports.history.classes import VIOLATIONS
from onemaster.reports.history.reading import HistoryError

FORMAT_NAMES = ("jsonl", "csv", "tsv", "parquet", "activemq", "artemis", "kafka", "jepsen")
REQUIRED_FIELDS = ("ts", "event", "id", "dest")
FIELDS = (*REQUIRED_FIELDS, "node", "sub", "dlq", "cold", "drained", "scope", "acks", "format")
_UNUSED_FIELDS = ("client", "tx")


@dataclass(frozen=True)
class Reading:
    format: str | None = None
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of our field and the log's name for it."""
    event_names: tuple[tuple[str, str], ...] = ()
    """Pairs of our event and the log's name for it."""
    id_property: str | None = None
    time_unit: str | None = None
    time_format: str | None = None
    timezone: str = "UTC"

    def our_event(self, name: str) -> str:
        plain = spelling.plain_name(name)
        return next((ours for ours, theirs in self.event_names if theirs == plain), plain)


@dataclass(frozen=True)
class Judging:
    drained: bool = False
    settle: float | None = None
    allow_unreadable: int = 0
    fail_on: frozenset[str] = VIOLATIONS

    def __post_init__(self) -> None:
        if self.settle is not None and not (math.isfinite(self.settle) and 0 <= self.settle < 1e10):
            raise HistoryError(f"settle must be a number of seconds, 0 or more, not {self.settle}")
        if self.allow_unreadable < 0:
            raise HistoryError("the number of unreadable lines to allow cannot be negative")


def parse_renames(pairs: Iterable[str]) -> tuple[tuple[tuple[str, str], ...], tuple[tuple[str, str], ...]]:
    """Split `OURS=THEIRS` pairs into the columns and the event names that they rename."""
    columns: dict[str, str] = {}
    events: dict[str, str] = {}
    for pair in pairs:
        ours, _, theirs = (word.strip() for word in pair.partition("="))
        if not theirs or ours not in FIELDS + _UNUSED_FIELDS + spelling.KNOWN_EVENTS:
            raise HistoryError(
                f"--map {pair}: write OURS=THEIRS, such as id=message_id or send_ok=published. OURS is a "
                f"field ({', '.join(FIELDS)}) or an event ({', '.join(spelling.KNOWN_EVENTS)})."
            )
        if ours in spelling.KNOWN_EVENTS:
            clash = events.setdefault(spelling.plain_name(theirs), ours) != ours
        else:
            clash = columns.setdefault(ours, theirs) != theirs
        if clash:
            raise HistoryError(f"--map {pair} contradicts an earlier --map")
    used = tuple((ours, theirs) for ours, theirs in columns.items() if ours in FIELDS)
    return used, tuple((ours, theirs) for theirs, ours in events.items())
