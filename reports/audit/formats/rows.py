"""The one shape in which every reader hands over its events."""

from pyspark.sql import DataFrame

from onemaster.reports.audit import sql
from onemaster.reports.audit.tally import KIND_OF, PACKED
from onemaster.reports.history import spelling

NO_TEXT = "cast(NULL AS string)"
KIND = f"try_element_at(map({', '.join(f'{name!r}, {kind}' for name, kind in KIND_OF.items())}), event)"
_CONTROL = r"[\x00-\x1f]"
_EXAMPLE_CHARACTERS = 200
_DEFAULTS = dict.fromkeys(("node", "sub", "drained", "scope", "acks", "format", "problem"), NO_TEXT)
_DEFAULTS |= dict.fromkeys(("dlq", "cold"), "false") | {"kind": KIND}


def event_rows(frame: DataFrame, *, example: str = "line") -> DataFrame:
    """From columns `file`, `ts` in microseconds, `event`, `id`, `dest` and any of the optional ones.

    A row that is not a message's event gets an `aside`: JSON that says what it is instead. It travels
    through the same shuffle, which saves a second pass. An unreadable row has its text for an `id`.
    """
    present = frame.columns
    filled = sql.select(
        frame,
        "*",
        **{name: value for name, value in _DEFAULTS.items() if name not in present},
    )
    subscribing = sql.one_of("event", spelling.SUBSCRIPTION_EVENTS)
    checked = sql.select(
        filled,
        "*",
        flaw=sql.case(
            ("problem IS NOT NULL", "problem"),
            ("event IS NULL", "'it has no event name'"),
            (f"kind IS NULL AND {sql.matches('event', _CONTROL)}", "'its event name is damaged'"),
            ("ts IS NULL", "'its time is missing or unreadable (see --time-format)'"),
            ("kind IS NOT NULL AND id IS NULL", "'it has no id'"),
            (f"dest IS NULL AND (kind IS NOT NULL OR {subscribing})", "'it has no dest'"),
            (f"kind IS NULL AND sub IS NULL AND {subscribing}", "'it has no sub'"),
        ),
    )
    message = "flaw IS NULL AND kind IS NOT NULL"
    read = f"flaw IS NULL AND kind >= {len(spelling.SEND_EVENTS)}"
    return sql.select(
        checked,
        "file",
        "ts",
        *({PACKED} & set(present)),
        kind="if(flaw IS NULL, kind, NULL)",
        id=sql.case(
            ("flaw IS NOT NULL", f"left({example}, {_EXAMPLE_CHARACTERS})"), ("kind IS NOT NULL", "id")
        ),
        dest=f"if({message}, dest, NULL)",
        node=f"if({message}, node, NULL)",
        sub=f"if({read}, sub, NULL)",
        dlq=f"if({read}, dlq, false)",
        cold=f"if({read}, cold, false)",
        aside=sql.case(
            (message, "NULL"),
            ("flaw IS NOT NULL", "to_json(struct(file, flaw AS problem))"),
            (subscribing, "to_json(struct(event, ts, dest, sub))"),
            ("event IN ('start', 'end')", "to_json(struct(event, scope, acks, format, drained))"),
            ("id IS NOT NULL", "to_json(struct(left(event, 60) AS unknown))"),
            otherwise="'{}'",
        ),
    )


def unreadable_rows(lines: DataFrame, problem: str) -> DataFrame:
    """Every one of these lines, as unreadable."""
    return sql.select(
        lines,
        "file",
        ts="cast(NULL AS bigint)",
        kind="cast(NULL AS int)",
        id=f"left(line, {_EXAMPLE_CHARACTERS})",
        **dict.fromkeys(("dest", "node", "sub"), NO_TEXT),
        **dict.fromkeys(("dlq", "cold"), "false"),
        aside=f"to_json(struct(file, {sql.text(problem)} AS problem))",
    )
