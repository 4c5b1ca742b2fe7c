"""The history format's fields, whichever container they come in: JSON Lines, CSV, Parquet or a DataFrame."""

from collections.abc import Iterable, Mapping, Sequence

from pyspark.sql import DataFrame

from onemaster.reports.audit import sql
from onemaster.reports.audit.formats import times
from onemaster.reports.audit.formats.layout import Layout, Recognised
from onemaster.reports.audit.formats.rows import KIND, NO_TEXT, event_rows
from onemaster.reports.audit.options import FIELDS, REQUIRED_FIELDS, Reading
from onemaster.reports.audit.tally import KIND_OF, PACKED
from onemaster.reports.history import spelling
from onemaster.reports.history.reading import HistoryError

_FLAGS = ("dlq", "cold")
_TEXTS = ("id", "dest", "node", "sub")
_RUN_FIELDS = ("drained", "scope", "acks", "format")  # rare, so the driver makes sense of them


def match_columns(names: Sequence[str], reading: Reading) -> dict[str, list[str]]:
    """For each of our fields that they hold, the names that spell it."""
    wanted = {field: spelling.plain_name(dict(reading.columns).get(field, field)) for field in FIELDS}
    found = {
        field: [name for name in names if spelling.plain_name(name) == wanted[field]] for field in FIELDS
    }
    return {field: spellings for field, spellings in found.items() if spellings}


def require_columns(
    place: str, names: Sequence[str], reading: Reading, required: Iterable[str] | None = None
) -> dict[str, str]:
    """In a table, a column named with --map must be there too, and none may be there twice."""
    renamed, found = dict(reading.columns), match_columns(names, reading)
    for field in (*REQUIRED_FIELDS, *renamed) if required is None else required:
        if field not in found:
            listed = ", ".join(name[:40] for name in names[:30])
            raise HistoryError(
                f"{place} has no column {renamed.get(field, field)!r}. It has: {listed}. "
                f"Name the right one with --map {field}=COLUMN."
            )
    for field, spellings in found.items() if required is None else ():
        if len(spellings) > 1:
            raise HistoryError(f"{place} has {len(spellings)} columns for {field}: {', '.join(spellings)}")
    return {field: spellings[0] for field, spellings in found.items()}


def recognise_records(
    layout: Layout, records: Iterable[Mapping[str, object]], reading: Reading
) -> Recognised:
    """What the first records, by our field names, prove about their file."""
    names, has_event = set(), False
    for record in records:
        name = reading.our_event(str(record.get("event") or ""))
        names.add("ack" if name == "start" and record.get("acks") == "client" else name)
        has_event = has_event or _is_readable(name, record, reading)
    return Recognised(
        layout, has_event, has_acks=bool(names & {"ack", "ack_ok"}), has_deliveries="deliver" in names
    )


def _is_readable(name: str, record: Mapping[str, object], reading: Reading) -> bool:
    try:
        spelling.parse_time(str(record.get("ts")))
    except (ValueError, OverflowError):
        return False
    complete = all(record.get(field) not in (None, "") for field in ("id", "dest"))
    known = name in spelling.RUN_EVENTS or (name in spelling.MESSAGE_EVENTS and complete)
    return known and not reading.time_format


def history_rows(
    frame: DataFrame,
    fields: Mapping[str, str],
    reading: Reading,
    *,
    ts: str | None = None,
    problem: str = NO_TEXT,
) -> DataFrame:
    """`fields` gives the SQL for each field's text. `frame` has `file`, and a `line` that may be null."""
    texts = sql.select(
        frame,
        "file",
        "line",
        *({PACKED} & set(frame.columns)),
        **{f"raw_{field}": fields.get(field, NO_TEXT) for field in FIELDS},
        raw_problem=problem,
        exact_kind=_kind_as_written(fields["event"], reading),
        micros=ts or times.from_text(fields["ts"], reading),
    )
    typed = sql.select(
        texts,
        "*",
        ts=times.in_range("micros"),
        event=f"if(exact_kind IS NULL, {_event_name('raw_event', reading)}, raw_event)",
        **{field: f"if(raw_{field} = '', NULL, raw_{field})" for field in _TEXTS},
        **{field: f"raw_{field}" for field in _RUN_FIELDS},
        **{flag: _flag(f"raw_{flag}") for flag in _FLAGS},
    )
    known = f"array_contains({sql.array(spelling.KNOWN_EVENTS)}, event)"
    bad_flag = f"({' OR '.join(f'{flag} IS NULL' for flag in _FLAGS)}) AND {known}"
    checked = sql.select(
        typed,
        "*",
        kind=f"coalesce(exact_kind, {KIND})",
        problem=f"coalesce(raw_problem, if({bad_flag}, 'a flag is neither true nor false', NULL))",
    )
    return event_rows(checked, example="coalesce(line, concat_ws(' ', raw_ts, raw_event, raw_id, raw_dest))")


def has_whole_times(times_seen: Iterable[object], reading: Reading) -> bool:
    """If so, the file is read with a far cheaper expression, and any other time in it is unreadable."""
    return not reading.time_format and all(str(ts).isdecimal() and len(str(ts)) <= 19 for ts in times_seen)


def _event_name(raw: str, reading: Reading) -> str:
    renamed = {theirs: ours for ours, theirs in reading.event_names}
    plain = f"nullif(regexp_replace(lower(btrim({raw}, {sql.text(' ' + chr(9))})), '[ -]+', '_'), '')"
    if renamed:
        lookup = ", ".join(f"{sql.text(theirs)}, '{ours}'" for theirs, ours in renamed.items())
        plain = f"coalesce(try_element_at(map({lookup}), {plain}), {plain})"
    return plain


def kinds_as_written(reading: Reading) -> dict[str, int]:
    """The usual spellings of a message's events, which need no tidying."""
    names = (*KIND_OF, *dict(reading.event_names).values())
    return {name: KIND_OF[ours] for name in names if (ours := reading.our_event(name)) in KIND_OF}


def _kind_as_written(raw: str, reading: Reading) -> str:
    kinds = kinds_as_written(reading)
    return sql.case(*((f"{raw} = {sql.text(name)}", str(kind)) for name, kind in kinds.items()))


def _flag(raw: str) -> str:
    words = spelling.TRUE_WORDS + spelling.FALSE_WORDS
    meanings = ", ".join(f"'{word}', {word in spelling.TRUE_WORDS}" for word in words)
    return f"if({raw} IS NULL, false, try_element_at(map({meanings}), lower(trim({raw}))))"
