"""Refuses a log that gives no event, with a line that could not be used and a sources file to start from."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import polars as pl
from pyspark import SparkContext

from onemaster.reports.audit import rotation
from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.base.files import LogFile, read_head
from onemaster.reports.audit.base.options import Reading, Source
from onemaster.reports.audit.facts import Scanned
from onemaster.reports.audit.formats import delimited, json_values
from onemaster.reports.audit.formats.layout import Head, LineLayout
from onemaster.reports.audit.formats.tables import Parquet
from onemaster.reports.audit.inputs import Input, Unrecognised, head_of, list_files
from onemaster.reports.audit.preview import first_events
from onemaster.reports.audit.rendering import printable
from onemaster.reports.history import spelling
from onemaster.reports.history.reading import HistoryError

_MAX_SOURCES = 6
# What logs tend to call our fields and events, the likelier first.
_FIELDS = {
    "ts": r"@?timestamp|ts|time|.*(time|_at|At|date).*",
    "event": r"(.*\.)?(action|event)|.*(status|state|type)",
    "id": r"(.*\.)?(message|msg).?id|(?!.*(trace|span|thread|process|^pid)).*(id|key)",
    "dest": r".*(dest|queue|topic).*",
    "node": r".*(node|broker|server).*",
}
_EVENTS = {
    "send": "sending|publishing",
    "send_ok": "sent|published|enqueued|produced",
    "deliver": "received|delivered",
    "ack_ok": "processed|consumed|handled|acked|acknowledged",
}


def require_events(spark: SparkContext, scanned: Scanned) -> None:
    """Each source of a sources file must give an event, and so must each log on the command line."""
    files, unknown = scanned.ledger["files"], scanned.ledger["unknown"]
    units = defaultdict(list)
    for each in scanned.inputs:
        units[each.source_number if each.reading.described else each.log].append(each)
    telling = set(files.filter(pl.col("kind") >= kinds.CONTROL)["file"])
    # A broker's or a tool's log was recognised by an event.
    telling |= {each.number for each in scanned.inputs if not isinstance(each.layout, LineLayout | Parquet)}
    for unit in (unit for unit in units.values() if telling.isdisjoint(each.number for each in unit)):
        own, reading = pl.col("file").is_in([each.number for each in unit]), unit[0].reading
        found, names = set(files.filter(own)["kind"]), unknown.filter(own)["name"]
        flaws = scanned.ledger["unreadable"].filter(own).sort("lines", descending=True)
        only_connects = reading.listed_events <= {"connected", "reconnected"} and bool(reading.listed_events)
        only_its_own_events = found == {kinds.OTHER_EVENT} and names.is_empty() and not reading.described
        if only_its_own_events or (only_connects and found & {kinds.CONNECTED, kinds.RECONNECTED}):
            continue
        if flaws.height:
            cause = f"of a line such as {flaws['line'][0]!r}, {flaws['problem'][0]}"
        elif not names.is_empty():
            setting = 'events = { deliver = "NAME" }' if reading.described else "--map deliver=NAME"
            cause = f"it has events such as {names[0]!r}. Rename them, as with {setting}."
        else:
            cause = _passed_over(spark, unit)
        raise Unrecognised(f"{unit[0].file.name} holds no recognisable event: {cause}", unit[0].source)


def _passed_over(spark: SparkContext, unit: Sequence[Input]) -> str:
    events = first_events(spark, unit[0])
    if events is None or events.is_empty():
        return "it has no records"
    why = "no pattern matches" if unit[0].reading.lines else "no listed event is named in"
    return f"{why} a line such as {events['line'][0][:200]!r}"


def with_a_start(error: Unrecognised, sources: Sequence[Source]) -> str:
    """The refusal, and a guess at a sources file for the local files that it is about."""
    files = [file for source in sources if source.name == error.source for file in list_files(None, source)]
    logs: dict[str, list[LogFile]] = defaultdict(list)
    for file, (name, _) in zip(files, rotation.log_names([file.name for file in files]), strict=True):
        logs[name].append(file)
    lines = [
        str(error),
        "",
        "A sources file to start from. Correct it, and try it with --sources FILE --preview:",
    ]
    lines += ["", "format = 1"]
    for log in sorted(logs.values(), key=lambda log: log[0].name not in str(error))[:_MAX_SOURCES]:
        names = [file.name for file in log[:20]]
        lines += ["", "[[source]]", f"files = {_quoted(names if names[1:] else names[0])}"]
        with suppress(HistoryError):
            content, _, whole = read_head(None, log[0], 2**16)
            lines += _settings(head_of(log[0], content, whole, Reading()))
    return "\n".join(map(printable, lines))


def _quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _table(pairs: dict[str, str]) -> str:
    return "{ " + ", ".join(f"{key} = {_quoted(value)}" for key, value in pairs.items()) + " }"


def _settings(head: Head) -> Iterator[str]:
    lines = [line for line in head.lines if line.strip()]
    records = [
        {".".join(path): str(value) for path, value in json_values.leaves(record)}
        for record in json_values.json_objects(lines)
    ]
    if (
        not records
        and delimited.is_named_as_a_table(head)
        and (header := delimited.find_header(head, Reading()))
    ):
        number, delimiter, names = header
        rows = delimited.rows(head.lines[number + 1 :], delimiter)
        records = [dict(zip(names, row, strict=False)) for row in rows if row]
        lines = head.lines[number + 1 :]
    yield from (f"# {line[:200]}" for line in lines[:1])
    yield from _fields(records) if records else _patterns(lines)


def _fields(records: Sequence[dict[str, str]]) -> Iterator[str]:
    names = list(dict.fromkeys(name for record in records for name in record))
    fields: dict[str, str] = {}
    for field, likely in _FIELDS.items():
        tests = re.split(r"\|(?![^()]*\))", likely)
        found = (name for test in tests for name in names if re.fullmatch(test, name, re.IGNORECASE))
        if name := next((name for name in found if name not in fields.values()), None):
            fields[field] = name
    yield f"fields = {_table({'ts': 'NAME', 'id': 'NAME'} | fields)}  # among: {', '.join(names[:30])}"
    values = sorted({record.get(fields.get("event", ""), "") for record in records} - {""})[:20]
    if values and not set(values) <= set(spelling.KNOWN_EVENTS):
        events = {
            ours: v for ours, words in _EVENTS.items() for v in values if re.search(words, v, re.IGNORECASE)
        }
        if "deliver" not in events and "ack_ok" in events:
            events["consumed"] = events.pop("ack_ok")
        events = events or {"send_ok": "NAME", "consumed": "NAME"}
        yield f"events = {_table(events)}  # among: {', '.join(values)}"
    missing = {
        field: value for field, value in (("event", "consumed"), ("dest", "NAME")) if field not in fields
    }
    if missing:
        yield f"constants = {_table(missing)}" + "  # or send_ok" * ("event" in missing)


def _patterns(lines: Sequence[str]) -> Iterator[str]:
    time = r"\S+ \S+" if lines and re.match(r"\S+ \d\d:\d\d", lines[0]) else r"\S+"
    time = r"^\[(?<ts>[^\]]+)" if lines and lines[0].startswith("[") else f"^(?<ts>{time})"
    phrases = {
        ours: found[1]
        for ours, words in _EVENTS.items()
        for line in reversed(lines)
        if (found := re.search(rf"(?i)\b((?:{words})(?: [a-z]+){{0,3}}?[ =:#]+)[\w-]*\d", line[:1000]))
    }
    yield 'constants = { dest = "NAME" }'
    for ours, phrase in (phrases or {"consumed": "WORDS BEFORE THE ID "}).items():
        yield from ("[[source.line]]", rf"pattern = '{time}.* {phrase}(?<id>[\w.:-]+)'", f'event = "{ours}"')
