"""Reads stored histories into memory. No line is dropped in silence: it is an event, or it is unreadable."""

import json
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from onemaster.core.text import READ_ERRORS, open_text, unreadable
from onemaster.reports.history import spelling
from onemaster.reports.history.events import HISTORY_FORMAT, TEXT_FIELDS, Event

MAX_LINE_CHARACTERS = 4 * 1024 * 1024
MAX_NESTING = 64
HISTORY_SUFFIXES = (".jsonl", ".jsonl.gz")

_FLAGS = ("dlq", "cold", "drained")
_FIELDS = frozenset(("ts", "event", "format", "scope", "acks", *TEXT_FIELDS, *_FLAGS))
_REQUIRED = dict.fromkeys(spelling.MESSAGE_EVENTS, ("id", "dest")) | dict.fromkeys(
    spelling.SUBSCRIPTION_EVENTS, ("dest", "sub")
)
_EPOCH_MICROSECONDS = range(*(seconds * 10**6 for seconds in spelling.PLAUSIBLE_SECONDS))


class HistoryError(Exception):
    """The input cannot be judged at all. The message names the cause and the place."""


class UnreadableLine(NamedTuple):
    path: Path
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.reason}"


@dataclass
class History:
    events: list[Event] = field(default_factory=list)
    """Sorted by time; events of one moment keep their order."""
    unreadable: list[UnreadableLine] = field(default_factory=list)
    repeated: int = 0
    """How many events were left out because another file has them too, as rotated logs do."""


def read_history(*paths: Path) -> History:
    """Read JSON Lines files, gzipped or not, and every *.jsonl and *.jsonl.gz below a folder."""
    if not paths:
        raise HistoryError("no history was named")
    pieces = {file: History() for file in history_files(paths)}
    for file, piece in pieces.items():
        try:
            _read_file(file, piece)
        except READ_ERRORS as error:
            raise HistoryError(unreadable(file, error)) from error
    return joined(list(pieces.values()))


def joined(files: Sequence[History]) -> History:
    """A message's event that is the same in two files counts once. What one file repeats happened twice."""
    whole, seen = History(), Counter[object]()
    for file in files:
        own = Counter[object]()
        for e in file.events:
            if len(files) > 1 and e.event in spelling.MESSAGE_EVENTS:
                key = (
                    e.ts,
                    e.event,
                    e.id,
                    e.dest,
                    e.node,
                    e.client,
                    e.sub,
                    e.dlq,
                    e.extra.get("cold") is True,
                )
                own[key] += 1
                if own[key] <= seen[key]:
                    whole.repeated += 1
                    continue
            whole.events.append(e)
        seen |= own
        whole.unreadable += file.unreadable
    whole.events.sort(key=lambda event: event.ts)
    return whole


def history_files(paths: Iterable[Path]) -> list[Path]:
    """Each once: a file named twice would make every message in it look duplicated."""
    return list({os.path.realpath(file): file for path in paths for file in _files_at(Path(path))}.values())


def _files_at(path: Path) -> Iterator[Path]:
    if not os.path.isdir(path):
        yield path
        return

    def refuse(error: OSError) -> None:
        raise HistoryError(f"cannot list {error.filename}: {error.strerror}")

    found = [
        Path(folder, name)
        for folder, _, names in os.walk(path, onerror=refuse)
        for name in names
        if name.lower().endswith(HISTORY_SUFFIXES)
    ]
    if not found:
        raise HistoryError(f"{path} holds no history: no *.jsonl or *.jsonl.gz file is below it")
    yield from sorted(found)


def _read_file(path: Path, history: History) -> None:
    with open_text(path) as text:
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_CHARACTERS + 1), ""), start=1):
            if len(line) > MAX_LINE_CHARACTERS and not line.endswith("\n"):
                raise HistoryError(f"{path}:{number}: the line is over {MAX_LINE_CHARACTERS:,} characters")
            content = line.lstrip("\ufeff").strip()
            if not content:
                continue
            try:
                event = parse_line(content)
            except ValueError as error:
                history.unreadable.append(UnreadableLine(path, number, str(error)))
                continue
            if event.event == "start" and (refusal := format_refusal(event.extra.get("format"))):
                raise HistoryError(f"{path}:{number}: {refusal}")
            history.events.append(event)
    if not history.events:
        first = history.unreadable[:1]
        cause = f"line {first[0].line}: {first[0].reason}" if first else "it is empty"
        raise HistoryError(f"{path} holds no recognisable event ({cause})")


def format_refusal(declared: object) -> str | None:
    """Why a history whose `start` declares this format cannot be read, if it cannot."""
    if declared is None or str(declared).strip() in ("", str(HISTORY_FORMAT), f"{HISTORY_FORMAT}.0"):
        return None
    return (
        f"the history has format {str(declared)[:40]}, and this onemaster reads format {HISTORY_FORMAT}. "
        "Upgrade onemaster."
    )


def parse_line(line: str) -> Event:
    """One line as an event, or a ValueError that says what is wrong with it."""
    fields = _decode(line)
    name = fields.pop("event", None)
    if not isinstance(name, str) or not name.strip():
        raise ValueError("it has no event name")
    name = _plain_name(name)
    if min(name) < " ":
        raise ValueError("its event name is damaged")
    ts = _take_time(fields, line)
    texts = {key: _take_text(fields, key, line) for key in TEXT_FIELDS if key in fields}
    for key in _REQUIRED.get(name, ()):
        if texts.get(key) is None:
            raise ValueError(f"its {name} has no {key}")
    if name in spelling.KNOWN_EVENTS:
        _normalise_flags(fields)
    if name in spelling.RUN_EVENTS and "scope" in fields:
        fields["scope"] = _take_text(fields, "scope", line)
    return Event(ts, name, dlq=fields.pop("dlq", False) is True, extra=fields, **texts)


def _decode(line: str, **number_hooks: Any) -> dict[str, Any]:
    try:
        line.encode()
        fields = json.loads(line, **number_hooks)
    except UnicodeEncodeError:
        raise ValueError("it is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON: {error.msg.removesuffix(' at')} at column {error.colno}") from None
    except RecursionError:
        raise ValueError(f"it nests deeper than {MAX_NESTING} levels") from None
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    if line.count("{") + line.count("[") > MAX_NESTING and _nests_too_deep(fields):
        raise ValueError(f"it nests deeper than {MAX_NESTING} levels")
    for key in [key for key in fields if key not in _FIELDS and _plain_name(key) in _FIELDS]:
        if _plain_name(key) not in fields:
            fields[_plain_name(key)] = fields.pop(key)
    return fields


_plain_name = lru_cache(maxsize=1024)(spelling.plain_name)


def _nests_too_deep(fields: dict[str, Any]) -> bool:
    level: list[Any] = [fields]
    for _ in range(MAX_NESTING):
        children = (child for item in level for child in (item.values() if isinstance(item, dict) else item))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)


def _as_written(line: str, key: str) -> str:
    """A number's own text, because the ids 7.1 and 7.10 differ."""
    return str(_decode(line, parse_int=str, parse_float=str, parse_constant=str)[key])


def _take_time(fields: dict[str, Any], line: str) -> int:
    value = fields.pop("ts", None)
    if type(value) is int and value in _EPOCH_MICROSECONDS:
        return value
    if value is None:
        raise ValueError("it has no ts")
    text = _as_written(line, "ts") if isinstance(value, float) else str(value)
    try:
        return spelling.parse_time(text)
    except (ValueError, OverflowError):
        raise ValueError(f"its ts {text[:40]!r} is neither an epoch time nor ISO 8601") from None


def _take_text(fields: dict[str, Any], key: str, line: str) -> str | None:
    value = fields.pop(key)
    if value is None or isinstance(value, str):
        return value or None
    if type(value) in (int, float):
        return _as_written(line, key)
    raise ValueError(f"its {key} is neither text nor a number")


def _normalise_flags(fields: dict[str, Any]) -> None:
    for key in _FLAGS:
        if key in fields:
            try:
                fields[key] = spelling.parse_flag(fields[key])
            except ValueError as error:
                raise ValueError(f"its {key} {error}") from None
