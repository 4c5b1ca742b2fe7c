"""Reads the file that `--sources` names. docs/audit.md describes it."""

import codecs
import glob
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from onemaster.core.text import read_toml
from onemaster.core.validation import Place, Table, Words, choose, lower_keys, one_of, validate
from onemaster.reports.audit.base import kinds, options
from onemaster.reports.audit.base.files import is_uri
from onemaster.reports.audit.base.options import EVENTS, LinePattern, Pairs, Reading, Source
from onemaster.reports.audit.formats import patterns
from onemaster.reports.audit.formats.time_formats import spelling_of
from onemaster.reports.history import spelling

SOURCES_FORMAT = 1
_FORMAT_ALIASES = {"json": "jsonl", "otel": "otlp", "opentelemetry": "otlp"}
_SETTINGS = ("format", "timezone", "time_format", "time_unit", "id_property", "id_pattern", "encoding")

T = TypeVar("T")


def _accepted_by(check: Callable[[str], object]) -> AfterValidator:
    def checked(text: str) -> str:
        check(text)
        return text

    return AfterValidator(checked)


def _encoding(name: str) -> str:
    try:
        "".encode(name)  # refuses a codec that is not for text
    except LookupError:
        raise ValueError(f'{name!r} is not an encoding such as "windows-1252"') from None
    return codecs.lookup(name).name


_Several = Annotated[list[T], BeforeValidator(lambda given: given if isinstance(given, list) else [given])]
_Value = Annotated[
    Words, BeforeValidator(lambda given: str(given).lower() if isinstance(given, int) else given)
]
_Event = Annotated[str, AfterValidator(spelling.plain_name), one_of(EVENTS)]
_Field = Annotated[str, one_of((*options.FIELDS, *options.NAMED_FIELDS, *options.UNUSED_FIELDS))]
_Fields = Annotated[dict[_Field, _Value], BeforeValidator(lower_keys)]
_Pattern = Annotated[str, Field(min_length=1), _accepted_by(patterns.group_names)]
_Format = Annotated[
    str, AfterValidator(lambda name: _FORMAT_ALIASES.get(name.lower(), name)), one_of(options.FORMAT_NAMES)
]


class _WithConstants(Table):
    constants: _Fields = Field({})

    @model_validator(mode="after")
    def _names_a_known_event(self) -> Self:
        if "event" in self.constants:
            self.constants["event"] = choose(spelling.plain_name(self.constants["event"]), EVENTS, "event ")
        return self


class _Line(_WithConstants):
    pattern: _Pattern
    event: _Event | None = None


class _Source(_WithConstants):
    files: Annotated[_Several[Words], Field(min_length=1)]
    name: Words | None = None
    format: _Format | None = None
    timezone: Annotated[Words, _accepted_by(spelling.parse_region)] | None = None
    time_format: Annotated[Words, _accepted_by(spelling_of)] | None = None
    time_unit: Annotated[str, one_of(spelling.MICROSECONDS_PER)] | None = None
    id_property: Words | None = None
    id_pattern: _Pattern | None = None
    encoding: Annotated[Words, AfterValidator(_encoding)] | None = None
    fields: _Fields = Field({})
    events: Annotated[dict[_Event, _Several[_Value]], BeforeValidator(lower_keys)] = Field({})
    destinations: dict[str, Words] = Field({})
    line: _Several[_Line] = Field([])


class _Document(Table):
    source: Annotated[_Several[_Source], Field(min_length=1)]
    ignore_id_case: bool = False
    failovers: _Several[Annotated[str, BeforeValidator(str)]] = Field([])


class SourcesFile(NamedTuple):
    sources: list[Source]
    ignore_id_case: bool
    failovers: tuple[int, ...]


def read_sources(path: Path, defaults: Reading) -> SourcesFile:
    """`defaults` are the command's options, which each source may override."""
    place = Place(path)
    document = validate(_Document, read_toml(path, SOURCES_FORMAT), place)
    sources = [
        Source(
            source.name or ", ".join(source.files),
            tuple(_path(each, path.parent) for each in source.files),
            _reading(source, defaults, place / "source" / number),
        )
        for number, source in enumerate(document.source)
    ]
    failovers = tuple(options.parse_failover(at, defaults.timezone) for at in document.failovers)
    return SourcesFile(sources, document.ignore_id_case, failovers)


def _used(fields: dict[str, str]) -> Pairs:
    return tuple(pair for pair in fields.items() if pair[0] not in options.UNUSED_FIELDS)


def _reading(source: _Source, defaults: Reading, place: Place) -> Reading:
    if source.format == "text" and not source.line:
        raise place.error("plain text needs a [[source.line]] with a pattern")
    settings: dict[str, Any] = {key: getattr(source, key) or getattr(defaults, key) for key in _SETTINGS}
    return Reading(
        columns=_used(dict(defaults.columns) | source.fields),
        event_names=_event_names(source, place / "events") + defaults.event_names,
        constants=_used(source.constants),
        destinations=tuple(source.destinations.items()),
        lines=tuple(_line(line, source, place / "line" / number) for number, line in enumerate(source.line)),
        described=True,
        **settings,
    )


def _event_names(source: _Source, place: Place) -> Pairs:
    pairs = tuple(
        (ours, spelling.plain_name(name)) for ours, names in source.events.items() for name in names
    )
    for _, theirs in pairs:
        meanings = {ours for ours, name in pairs if name == theirs}
        # One line may tell of two steps of a send, or of a read.
        together = meanings <= {"send", "send_ok"} or meanings <= {"send", "send_fail"}
        together |= all(kinds.kind_of([ours]) >= kinds.DELIVER for ours in meanings)
        if len(meanings) > 1 and not together:
            raise place.error(f"{theirs!r} cannot be both {' and '.join(sorted(meanings))}")
    return pairs


def _line(line: _Line, source: _Source, place: Place) -> LinePattern:
    constants = line.constants | ({"event": line.event} if line.event else {})
    groups = set(map(spelling.plain_name, patterns.group_names(line.pattern)))
    given = {*groups, *constants, *source.fields, *source.constants}
    if "event" not in given and "node" in groups and "id" not in groups:
        constants["event"] = "connected"
    elif "event" not in given:
        raise place.error('needs an event, such as event = "consumed", or a group (?<event>...)')
    if "id" not in given and kinds.kind_of([constants.get("event", "send")]) > 0:
        raise place.error(r"its pattern needs a group for the message's id, such as (?<id>\S+)")
    return LinePattern(line.pattern, _used(constants))


def _path(written: str, folder: Path) -> str:
    if is_uri(written):
        return written
    written = os.path.expanduser(written)
    if not os.path.lexists(folder / written):
        written = written.replace("\\", "/")  # as Windows writes it
    literal = os.path.join(folder, written) if folder != Path() else written
    return (
        literal
        if os.path.lexists(literal) or folder == Path()
        else os.path.join(glob.escape(str(folder)), written)
    )
