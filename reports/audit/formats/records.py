"""From any reader's records to events. Every line comes out as an event, as other talk, or as unreadable."""

import polars as pl

from onemaster.reports.audit.base import kinds
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats import patterns, times
from onemaster.reports.audit.formats.times import Calendar
from onemaster.reports.history import spelling

TEXTS = ("id", "dest", "node", "client", "sub")
FLAGS = ("dlq", "cold")
RUN_FIELDS = ("drained", "scope", "acks", "format")

_KIND, _TS, _NAME = pl.col("kind"), pl.col("ts"), pl.col("name")
_DAMAGED_NAME = -100
_MEANINGS = dict.fromkeys(spelling.TRUE_WORDS, True) | dict.fromkeys(spelling.FALSE_WORDS, False)
_EARLIEST_TALK = spelling.PLAUSIBLE_SECONDS[0] * 10**6
_CONNECT = (
    r"(?i)\b(?:(?P<again>re-?)?connected|(?P<restored>restored)) to (?:remote |the )?(?:server:? )?"
    r"(?P<sure>broker:? (?:at )?(?:[\w+]+://)?|(?:tcp|ssl|nio|amqp|stomp|mqtt)[\w+]*://)?(?:[^\s/@]*@)?"
    r"(?P<node>\w[\w.-]*:\d+|\w+(?:[.-]\w+)+|[a-z]+\d+)"
)
_OTHER_SERVICES = (
    r"(?i)to (\S+ )?\S*(jdbc|database|redis|postgres|mysql|mongo|zookeeper|:(5432|3306|6379|27017|2181)\b)"
)


def to_events(records: pl.DataFrame, reading: Reading, calendar: Calendar) -> pl.DataFrame:
    """Columns `line`, `kind`, `name`, `ts`, `problem`, and the fields."""
    constants, present = dict(reading.constants), set(records.columns)

    def text(field: str) -> pl.Expr:
        if field in constants or field not in present or records[field].null_count() == len(records):
            return pl.lit(constants.get(field), pl.String)
        return pl.when(pl.col(field) != "").then(field) if (records[field] == "").any() else pl.col(field)

    def flag(field: str) -> pl.Expr:
        if field not in constants and (field not in present or records[field].null_count() == len(records)):
            return pl.lit(False)
        words = text(field).fill_null("").str.strip_chars().str.to_lowercase()
        return words.replace_strict(_MEANINGS, default=None, return_dtype=pl.Boolean)

    dated = "date" in present or "date" in constants
    found = records.with_columns(
        **{field: text(field) for field in (*TEXTS, *RUN_FIELDS, "problem", "stamp")},
        **{field: flag(field) for field in FLAGS},
        written=pl.concat_str(text("date"), text("ts"), separator=" ") if dated else text("ts"),
        talk=pl.col("talk").fill_null(False) if "talk" in present else pl.lit(False),
        ours=pl.coalesce(text("ours"), pl.lit(constants.get("event"), pl.String)),
        event=pl.lit(None, pl.String) if "event" in constants else text("event"),
    )
    if reading.destinations:
        found = found.with_columns(pl.col("dest").replace(dict(reading.destinations)))
    if reading.id_pattern:
        found = found.with_columns(
            id=patterns.first_group(found["id"], reading.id_pattern).fill_null(found["id"])
        )
    ts = found["micros"] if "micros" in present else times.to_microseconds(found["written"], calendar)
    if ts.has_nulls() and "stamp" in present:
        ts = ts.fill_null(times.to_microseconds(found["stamp"].set(ts.is_not_null(), None), Calendar()))
    found = _with_kinds(found, reading).with_columns(ts=ts)
    if "event" in constants and not reading.lines:
        # Only its cells say that such a row is an event. A total, or a message yet to be sent, lacks one.
        undated = pl.col("written").is_null() & _TS.is_null()
        found = found.with_columns(talk=pl.col("talk") | pl.col("id").is_null() | undated)
    found = found.with_columns(kind=pl.when("talk").then(kinds.TALK).otherwise(_KIND).cast(pl.Int16))
    found = _with_connects(found)
    if found.select(pl.any_horizontal(_problems(reading).values()).any()).item():
        reasons = (pl.when(test).then(pl.lit(reason)) for reason, test in _problems(reading).items())
        found = found.with_columns(problem=pl.coalesce("problem", *reasons))
    return found.select(
        "line",
        "name",
        "problem",
        *TEXTS,
        *FLAGS,
        *RUN_FIELDS,
        kind=pl.when(pl.col("problem").is_null()).then(_KIND).otherwise(kinds.UNREADABLE).cast(pl.Int16),
        # Any number in other talk would pass for a time in 1970.
        ts=pl.when((_KIND >= kinds.RECONNECTED) | (_TS >= _EARLIEST_TALK)).then(_TS),
    )


def _with_kinds(found: pl.DataFrame, reading: Reading) -> pl.DataFrame:
    """An event that is no message's has a `name`: ours if we know it, or else theirs."""
    numbers, names = [], []
    for column, meanings in (("ours", lambda name: name.split("+")), ("event", reading.our_events)):
        if found[column].null_count() == len(found):
            continue
        seen = {name: meanings(name) for name in found[column].unique().drop_nulls()}
        kind_of = {name: _kind(name, ours) for name, ours in seen.items()}
        name_of = {name: "+".join(ours) or spelling.plain_name(name)[:60] for name, ours in seen.items()}
        numbers.append(pl.col(column).replace_strict(kind_of, default=None, return_dtype=pl.Int16))
        if min(kind_of.values()) <= 0:
            names.append(pl.col(column).replace_strict(name_of, default=None, return_dtype=pl.String))
    return found.with_columns(
        kind=pl.coalesce(*numbers, pl.lit(kinds.TALK, pl.Int16)),
        name=pl.coalesce(*names, pl.lit(None, pl.String)),
    )


def _with_connects(found: pl.DataFrame) -> pl.DataFrame:
    """Other talk in which a client says which broker it has connected to."""
    is_talk = _KIND.is_in([kinds.TALK, kinds.OTHER_EVENT]) & _TS.is_not_null()
    talk = found.select(pl.when(is_talk).then("line")).to_series()
    if (
        talk.null_count() == len(talk)
        or not (telling := talk.str.contains("(?i)connected to|restored to")).any()
    ):
        return found
    telling &= ~talk.str.contains(_OTHER_SERVICES)
    said = pl.select(pl.when(telling).then(talk)).to_series().str.extract_groups(_CONNECT).struct.unnest()
    again = pl.lit(said["again"]).is_not_null() | pl.lit(said["restored"]).is_not_null()
    # A first connection to something unnamed may be to any service.
    node = pl.when(again | pl.lit(said["sure"]).is_not_null()).then(pl.lit(said["node"]))
    kind = pl.when(node.is_null()).then(_KIND).when(again).then(kinds.RECONNECTED).otherwise(kinds.CONNECTED)
    return found.with_columns(kind=kind.cast(pl.Int16), node=pl.coalesce(node, "node"))


def _kind(name: str, ours: tuple[str, ...]) -> int:
    return _DAMAGED_NAME if "\0" in name else kinds.kind_of(ours) if name.strip() else kinds.TALK


def _problems(reading: Reading) -> dict[str, pl.Expr]:
    message, known = _KIND > 0, _KIND >= kinds.RECONNECTED
    subscribing = (_KIND == kinds.CONTROL) & _NAME.is_in(spelling.SUBSCRIPTION_EVENTS)
    id, dest, sub = pl.col("id"), pl.col("dest"), pl.col("sub")
    setting = "time_format" if reading.described else "--time-format"
    is_history = not (reading.described or reading.event_names or "event" in dict(reading.columns))
    nameless = (_KIND == kinds.TALK) & ~pl.col("talk") & id.is_not_null() & dest.is_not_null() & is_history
    garbled = pl.any_horizontal(each.str.contains("\ufffd", literal=True) for each in (id, dest, sub))
    return {
        "it has no event name": nameless,
        "its event name is damaged": _KIND == _DAMAGED_NAME,
        f"its time is missing or unreadable (see {setting})": known & _TS.is_null(),
        "it has no id": message & id.is_null(),
        "it has no dest": (message | subscribing) & dest.is_null(),
        "it has no sub": subscribing & sub.is_null(),
        "it is not UTF-8 (see encoding, in a sources file)": known & garbled,
        "a flag is neither true nor false": known & pl.any_horizontal(pl.col(FLAGS).is_null()),
    }
