"""Reads the file that `--sources` names. docs/audit.md describes it."""

import codecs
import difflib
import glob
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from onemaster.reports.history import spelling
from onemaster.reports.audit import kinds, options
from onemaster.reports.audit.files import is_uri
from onemaster.reports.audit.formats import patterns
from onemaster.reports.audit.formats.time_formats import spelling_of
from onemaster.reports.audit.options import EVENTS, LinePattern, Pairs, Reading, Source
from onemaster.reports.history.reading import HistoryError
from onemaster.core.text import READ_ERRORS, open_text

SOURCES_FORMAT = 1
MAX_CHARACTERS = 2**20

_FIELDS = (*options.FIELDS, *options.NAMED_FIELDS, *options.UNUSED_FIELDS)
_TEXTS = ("name", "format", "timezone", "time_format", "time_unit", "id_property", "encoding")
_SOURCE_KEYS = ("files", "fields", "events", "constants", "destinations", "line", *_TEXTS)
_FORMAT_ALIASES = {"json": "jsonl", "otel": "otlp", "opentelemetry": "otlp"}


class SourcesFile(NamedTuple):
    sources: list[Source]
    ignore_id_case: bool
    failovers: tuple[int, ...]


def read_sources(path: Path, defaults: Reading) -> SourcesFile:
    """`defaults` are the command's options, which each source may override."""
    try:
        with open_text(path) as stream:
            text = stream.read(MAX_CHARACTERS + 1).removeprefix("\ufeff")
    except READ_ERRORS as error:
        raise HistoryError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    with _within(str(path)):
        return _document(_parse(text), path.parent, defaults)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, HistoryError) as error:
        raise HistoryError(f"{place}: {error}") from None


def _parse(text: str) -> dict[str, Any]:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"it is over {MAX_CHARACTERS:,} characters, so it is no sources file")
    try:
        text.encode()
        return tomllib.loads(text)
    except UnicodeError:
        raise ValueError("it is not UTF-8. Save it as that.") from None
    except RecursionError:
        raise ValueError("it nests too deep") from None
    except tomllib.TOMLDecodeError as error:
        hint = " Put a pattern or a Windows path in 'single quotes'." * ("Unescaped" in str(error))
        raise ValueError(f"it is not TOML: {error}.{hint}") from None


def _document(written: dict[str, Any], folder: Path, defaults: Reading) -> SourcesFile:
    declared = next((value for key, value in written.items() if key.lower() == "format"), SOURCES_FORMAT)
    if str(declared) not in (str(SOURCES_FORMAT), f"{SOURCES_FORMAT}.0"):
        raise ValueError(
            f"it has format {str(declared)[:40]}, and this onemaster reads format {SOURCES_FORMAT}"
        )
    document = _table(written, ("format", "ignore_id_case", "failovers", "source"))
    sources = []
    for number, table in enumerate(_list(document.get("source")), 1):
        with _within(f"source {number}"):
            sources.append(_source(_table(table, _SOURCE_KEYS), folder, defaults))
    if not sources:
        raise ValueError("it has no [[source]]")
    with _within("ignore_id_case"):
        ignore_id_case = spelling.parse_flag(document.get("ignore_id_case"))
    failovers = (options.parse_failover(str(at), defaults.timezone) for at in _list(document.get("failovers")))
    return SourcesFile(sources, ignore_id_case, tuple(failovers))


def _table(value: object, keys: Collection[str]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{str(value)[:40]!r} must be a table with some of: {', '.join(keys)}")
    table = {}
    for written, item in value.items():
        if (key := spelling.plain_name(written)) not in keys:
            near = "".join(f" Is it {name}?" for name in difflib.get_close_matches(key, keys, 1))
            raise ValueError(f"{written[:40]!r} is not among: {', '.join(keys)}.{near}")
        if key in table:
            raise ValueError(f"{key} is given twice")
        table[key] = item
    return table


def _list(value: object) -> list[Any]:
    return [] if value is None else value if isinstance(value, list) else [value]


def _text(key: str, value: object) -> str:
    if not isinstance(value, str | int) or not str(value).strip():
        raise ValueError(f"{key} must be text in quotes, not {str(value)[:40]!r}")
    return str(value).lower() if isinstance(value, bool) else str(value)


def _choice(key: str, value: str, choices: Collection[str]) -> str:
    if (plain := spelling.plain_name(value)) not in choices:
        raise ValueError(f"{key} {value[:40]!r} is not among: {', '.join(choices)}")
    return plain


def _fields(table: Mapping[str, Any], key: str) -> Pairs:
    with _within(key):
        given = {field: _text(field, value).strip() for field, value in _table(table.get(key, {}), _FIELDS).items()}
        if key == "constants" and "event" in given:
            given["event"] = _choice("event", given["event"], EVENTS)
        return tuple(pair for pair in given.items() if pair[0] not in options.UNUSED_FIELDS)


def _event_names(table: Mapping[str, Any]) -> Pairs:
    with _within("events"):
        pairs = tuple(
            (ours, spelling.plain_name(_text(ours, theirs)))
            for ours, names in _table(table.get("events", {}), EVENTS).items()
            for theirs in _list(names)
        )
        for _, theirs in pairs:
            meanings = {ours for ours, name in pairs if name == theirs}
            # One line may tell of two steps of a send, or of a read.
            together = meanings <= {"send", "send_ok"} or meanings <= {"send", "send_fail"}
            together |= all(kinds.kind_of([ours]) >= kinds.DELIVER for ours in meanings)
            if len(meanings) > 1 and not together:
                raise ValueError(f"{theirs!r} cannot be both {' and '.join(sorted(meanings))}")
    return pairs


def _source(table: dict[str, Any], folder: Path, defaults: Reading) -> Source:
    globs = [_text("files", each).strip() for each in _list(table.get("files"))]
    if not globs:
        raise ValueError('it needs files, such as files = "logs/*.log"')
    said = {key: _text(key, table[key]).strip() for key in _TEXTS if key in table}
    if "format" in said:
        name = _FORMAT_ALIASES.get(said["format"].lower(), said["format"])
        said["format"] = _choice("format", name, options.FORMAT_NAMES)
    if "time_unit" in said:
        said["time_unit"] = _choice("time_unit", said["time_unit"], spelling.MICROSECONDS_PER)
    if "encoding" in said:
        said["encoding"] = codecs.lookup(said["encoding"]).name
        "".encode(said["encoding"])  # refuses a codec that is not for text
    spelling.parse_zone(said.get("timezone", "UTC"))
    if "time_format" in said:
        spelling_of(said["time_format"])
    if not isinstance(renamed := table.get("destinations", {}), dict):
        raise ValueError('destinations must be a table, such as { "its name here" = "its name elsewhere" }')
    columns, constants = _fields(table, "fields"), _fields(table, "constants")
    lines = []
    for number, line in enumerate(_list(table.get("line")), 1):
        with _within(f"line {number}"):
            lines.append(_line(_table(line, ("pattern", "event", "constants")), columns, constants))
    if said.get("format") == "text" and not lines:
        raise ValueError("plain text needs a [[source.line]] with a pattern")
    reading = Reading(
        columns=columns,
        event_names=_event_names(table),
        constants=constants,
        destinations=tuple((theirs, _text(theirs, ours)) for theirs, ours in renamed.items()),
        lines=tuple(lines),
        described=True,
        **{key: said.get(key, getattr(defaults, key)) for key in _TEXTS[1:]},
    )
    return Source(said.get("name", ", ".join(globs)), tuple(_path(each, folder) for each in globs), reading)


def _path(written: str, folder: Path) -> str:
    if is_uri(written) or folder == Path():
        return os.path.expanduser(written)
    literal = os.path.join(folder, os.path.expanduser(written))
    return literal if os.path.lexists(literal) else os.path.join(glob.escape(str(folder)), written)


def _line(table: dict[str, Any], columns: Pairs, shared: Pairs) -> LinePattern:
    if "pattern" not in table:
        raise ValueError("it needs a pattern")
    pattern, constants = _text("pattern", table["pattern"]), dict(_fields(table, "constants"))
    if "event" in table:
        constants["event"] = _choice("event", _text("event", table["event"]), EVENTS)
    given = {*map(spelling.plain_name, patterns.group_names(pattern)), *constants, *dict(columns + shared)}
    if "event" not in given:
        raise ValueError('it needs an event, such as event = "consumed", or a group (?<event>...)')
    if "id" not in given and kinds.kind_of([constants.get("event", "send")]) > 0:
        raise ValueError(r"its pattern needs a group for the message's id, such as (?<id>\S+)")
    return LinePattern(pattern, tuple(constants.items()))
