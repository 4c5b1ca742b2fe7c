"""What the user may say about how to read the logs, and how to judge them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from onemaster.reports.history import spelling
from onemaster.reports.history.classes import VIOLATIONS
from onemaster.reports.history.reading import HistoryError

FORMAT_NAMES = ("jsonl", "csv", "tsv", "parquet", "text", "otlp", "activemq", "artemis", "kafka", "jepsen")
REQUIRED_FIELDS = ("ts", "event", "id", "dest")
FIELDS = (*REQUIRED_FIELDS, "node", "client", "sub", "dlq", "cold", "drained", "scope", "acks", "format")
# These are read only if they are named: many logs have a `date` or a `text` that means something else.
NAMED_FIELDS = ("date", "text")
UNUSED_FIELDS = ("tx",)
EVENTS = (*spelling.KNOWN_EVENTS, "consumed", "connected", "reconnected")
# A history's own `connected` is one of its many probes, and marks no failover.
_UNDERSTOOD = (*spelling.KNOWN_EVENTS, "consumed", "reconnected")

Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class LinePattern:
    pattern: str
    constants: Pairs = ()


@dataclass(frozen=True)
class Reading:
    format: str | None = None
    columns: Pairs = ()
    """Pairs of our field and the log's name for it."""
    event_names: Pairs = ()
    """Pairs of our event and the log's name for it."""
    constants: Pairs = ()
    destinations: Pairs = ()
    """Pairs of the log's name for a destination and the name that it has elsewhere."""
    lines: tuple[LinePattern, ...] = ()
    id_property: str | None = None
    id_pattern: str | None = None
    time_unit: str | None = None
    time_format: str | None = None
    timezone: str | None = None
    encoding: str | None = None
    described: bool = False
    """It comes from a sources file."""

    def our_events(self, name: str) -> tuple[str, ...]:
        """A sources file that lists events makes all others talk; --map only adds names."""
        plain = spelling.plain_name(name)
        listed = tuple(ours for ours, theirs in self.event_names if theirs == plain)
        keeps_its_name = plain in _UNDERSTOOD and not (self.described and self.event_names)
        return listed or ((plain,) if keeps_its_name else ())

    @property
    def listed_events(self) -> set[str]:
        """Those that a sources file names for this source. With none, the log speaks as a history does."""
        constants = [*self.constants, *(pair for line in self.lines for pair in line.constants)]
        named = {ours for ours, _ in self.event_names} | {
            value for field, value in constants if field == "event"
        }
        return named if self.described else set()

    @property
    def wanted(self) -> dict[str, str]:
        """The log's name for each field that no constant gives."""
        named = {field: field for field in FIELDS} | dict(self.columns)
        return {field: name for field, name in named.items() if field not in dict(self.constants)}

    def advice(self, field: str) -> str:
        if self.described:
            return f'fields = {{ {field} = "NAME" }}, or give it in constants'
        return f"--map {field}=COLUMN"


@dataclass(frozen=True)
class Source:
    name: str | None
    """None for the paths on the command line."""
    paths: tuple[str, ...]
    reading: Reading


@dataclass(frozen=True)
class Judging:
    drained: bool = False
    settle: float | None = None
    allow_unreadable: int = 0
    fail_on: frozenset[str] = VIOLATIONS
    ignore_id_case: bool = False
    failovers: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        if self.settle is not None and not (math.isfinite(self.settle) and 0 <= self.settle < 1e10):
            raise HistoryError(f"settle must be a number of seconds, 0 or more, not {self.settle}")
        if self.allow_unreadable < 0:
            raise HistoryError("the number of unreadable lines to allow cannot be negative")


def parse_renames(pairs: Iterable[str]) -> tuple[Pairs, Pairs]:
    """Split `OURS=THEIRS` pairs into the columns and the event names that they rename."""
    columns: dict[str, str] = {}
    events: dict[str, str] = {}
    for pair in pairs:
        ours, _, theirs = (word.strip() for word in pair.partition("="))
        if not theirs or ours not in (*FIELDS, "date", *UNUSED_FIELDS, *EVENTS):
            raise HistoryError(
                f"--map {pair}: write OURS=THEIRS, such as id=message_id or send_ok=published. OURS is a "
                f"field ({', '.join(FIELDS)}) or an event ({', '.join(EVENTS)})."
            )
        if ours in EVENTS:
            clash = events.setdefault(spelling.plain_name(theirs), ours) != ours
        else:
            clash = columns.setdefault(ours, theirs) != theirs
        if clash:
            raise HistoryError(f"--map {pair} contradicts an earlier --map")
    used = tuple((ours, theirs) for ours, theirs in columns.items() if ours not in UNUSED_FIELDS)
    return used, tuple((ours, theirs) for theirs, ours in events.items())


def parse_failover(text: str, timezone: str | None) -> int:
    try:
        return spelling.parse_time(text, zone=spelling.parse_region(timezone or "UTC"))
    except (ValueError, OverflowError):
        raise HistoryError(f"the failover {text!r} is not a time such as 2026-03-17T09:01:00Z") from None
