"""Parts to classes: the rules of reports.classes, in Spark SQL. A property test holds the two together."""

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from onemaster.reports.audit import sql
from onemaster.reports.audit.facts import Facts
from onemaster.reports.audit.tally import DELIVER, KIND_OF
from onemaster.reports.history.events import MICROSECONDS
from onemaster.reports.history.spelling import MESSAGE_EVENTS, SEND_EVENTS, TOPIC_PREFIXES

UNOWED = "unowed"
"""Not a class: it marks a topic message that no subscription got or was owed."""

_READS = {
    "deliveries": "greatest(sum(deliver), sum(ack), sum(ack_ok), sum(ack_fail))",
    "ack_ok": "sum(ack_ok)",
    "open_acks": "sum(ack - ack_fail)",
    "live_deliveries": "sum(if(dlq, 0, deliver))",
    "dead_letter": "max(dlq)",
    "warm_ack_ok": "sum(if(cold, 0, ack_ok))",
    "warm_open_acks": "sum(if(cold, 0, ack - ack_fail))",
    "warm_live_deliveries": "sum(if(dlq OR cold, 0, deliver))",
    "warm_dead_letter": "max(dlq AND NOT cold)",
    "came_cold": "max(cold)",
}
_FLAGS = ("dead_letter", "warm_dead_letter", "came_cold")
_TRAIL = "sort_array(if(sub IS NULL, trail, concat(trail, coalesce(own_trail, array()))))"
_EVENT = f"""struct(
    part.first AS ts, get(array{MESSAGE_EVENTS}, part.kind) AS event, part.node AS node,
    part.dlq AS dlq, part.cold AS cold, part.times AS count, part.last AS last_ts
)"""
_TERM = "struct<sub: string, began: bigint, ended: bigint>"


def classify_parts(parts: DataFrame, facts: Facts, settle: float | None) -> DataFrame:
    """A row for each message that was not folded, those that are UNOWED included."""
    messages = _with_coverage(_with_terms(_messages(parts), facts), facts)
    claims = _with_overdue(_claims(messages, facts), parts, settle)
    judged = sql.select(claims, "*", **{"class": _CLASS})
    # A surplus is placed where it was consumed; everything else, where it was sent.
    place = "if(class IN ('phantom', 'unmatched', 'duplicated', 'redelivered', 'resent'), read_at, sent_at)"
    return sql.select(
        sql.select(judged, "*", place=f"coalesce({place}, read_at)"),
        "dest",
        "id",
        "sub",
        "class",
        ts="place.ts",
        node="place.node",
        events=f"transform({_TRAIL}, part -> {_EVENT})",
    )


def _messages(parts: DataFrame) -> DataFrame:
    """One row a message: its sends, and a list of what each subscription's readers did."""
    counted = sql.select(
        parts.where("NOT folded AND aside IS NULL"),
        "*",
        **{name: f"if(kind = {kind}, times, 0)" for name, kind in KIND_OF.items()},
    )
    by_sub = sql.aggregate(
        counted.repartition("dest", "id"),
        ("dest", "id", "sub"),
        **_READS,
        **{name: f"sum({name})" for name in SEND_EVENTS},
        first_sent="min(if(send + send_ok > 0, first, NULL))",
        last_sent="coalesce(max(if(send > 0, last, NULL)), max(if(send_ok > 0, last, NULL)))",
        sent_at=f"min(if(kind < {DELIVER}, struct(send_ok = 0 AS unconfirmed, first AS ts, node), NULL))",
        read_at=f"max(if(kind >= {DELIVER}, struct(false AS unconfirmed, last AS ts, node), NULL))",
        own_trail="collect_list(struct(first, kind, node, dlq, cold, times, last))",
    )
    reads = f"struct(sub, {', '.join(_READS)}, read_at, own_trail)"
    return sql.aggregate(
        by_sub,
        ("dest", "id"),
        copies="greatest(sum(send) - sum(send_fail), sum(send_ok))",
        confirmed="sum(send_ok) > 0",
        never_sent="sum(send + send_fail) = 0",
        first_sent="min(first_sent)",
        last_sent="max(last_sent)",
        sent_at="min(sent_at)",
        has_subs="max(sub IS NOT NULL)",
        shared_dead_letter="max(sub IS NULL AND dead_letter)",
        warm_shared_dead_letter="max(sub IS NULL AND warm_dead_letter)",
        trail="flatten(collect_list(if(sub IS NULL, own_trail, NULL)))",
        reads=f"collect_list(if(deliveries > 0, {reads}, NULL))",
    )


def _with_terms(messages: DataFrame, facts: Facts) -> DataFrame:
    if not facts.terms:
        return sql.select(messages, "*", terms=f"cast(NULL AS array<{_TERM}>)")
    listed = [
        {"dest": dest, "terms": [term._asdict() for term in terms]} for dest, terms in facts.terms.items()
    ]
    table = sql.constant(listed, f"array<struct<dest: string, terms: array<{_TERM}>>>")
    return messages.join(F.broadcast(messages.sparkSession.sql(f"SELECT inline({table})")), "dest", "left")


def _with_coverage(messages: DataFrame, facts: Facts) -> DataFrame:
    """See Scopes.covering. The array is in the order that makes its first match the one that counts."""
    scopes = facts.scopes.by_scope
    columns = {}
    for flag in ("started", "drained", "client_acks"):
        said = {scope: getattr(coverage, flag) for scope, coverage in scopes.items()}
        if said[""] or not any(said.values()):
            columns[flag] = str(said[""])
            continue
        ranked = [{"scope": s, "said": said[s]} for s in sorted(said, key=lambda s: (-len(s), not said[s]))]
        table = sql.constant(ranked, "array<struct<scope: string, said: boolean>>")
        columns[flag] = f"get(filter({table}, entry -> contains(dest, entry.scope)), 0).said"
    return sql.select(messages, "*", **columns)


def _claims(messages: DataFrame, facts: Facts) -> DataFrame:
    """One row for the queue, or for each subscription that got the message or was owed it."""
    named_topic = " OR ".join(f"startswith(dest, '{prefix}')" for prefix in TOPIC_PREFIXES)
    in_term = "t.began < first_sent AND (t.ended IS NULL OR first_sent < t.ended)"
    owing = sql.select(
        messages,
        "*",
        on_topic=f"terms IS NOT NULL OR has_subs OR {named_topic}",
        owed_to=f"coalesce(filter(terms, t -> {in_term}), array())",
    )
    each = sql.select(owing, "*", sub="explode_outer(array_union(owed_to.sub, reads.sub))")
    found = sql.select(
        each,
        "*",
        own="get(filter(reads, r -> r.sub <=> sub), 0)",
        term="get(filter(owed_to, t -> t.sub = sub), 0)",
    )
    counted = sql.select(
        found,
        "*",
        "own.read_at",
        "own.own_trail",
        **{name: f"coalesce(own.{name}, {'false' if name in _FLAGS else 0})" for name in _READS},
        due="confirmed AND (NOT on_topic OR term IS NOT NULL)",
        unowed="on_topic AND own IS NULL AND term IS NULL",
        unsubscribed="term.ended IS NOT NULL",
    ).drop("reads", "owed_to", "terms", "own", "term")
    auto_ack = f"{not facts.has_acks} AND NOT client_acks"
    return sql.select(
        counted,
        "*",
        confirmed_acks=f"if({auto_ack}, live_deliveries, ack_ok)",
        acked=f"if({auto_ack}, live_deliveries, ack_ok) > 0 OR open_acks > 0",
        warm_acked=f"if({auto_ack}, warm_live_deliveries, warm_ack_ok) > 0 OR warm_open_acks > 0",
    )


def _with_overdue(claims: DataFrame, parts: DataFrame, settle: float | None) -> DataFrame:
    by_drain = "drained AND NOT unsubscribed"
    if settle is None:
        return sql.select(claims, "*", overdue=by_drain)
    consumed = claims.where("acked").select("dest", "sub", "first_sent")
    consumed = consumed.union(parts.where("folded").select("dest", "sub", "sent"))
    newest = sql.aggregate(consumed, ("dest", "sub"), newest="max(first_sent)")
    newest = newest.toDF("reader_dest", "reader_sub", "newest")
    joined = claims.join(newest, F.expr("dest = reader_dest AND sub <=> reader_sub"), "left")
    overtaken = f"coalesce(newest - last_sent > {round(settle * MICROSECONDS)}, false)"
    return sql.select(joined, "*", overdue=f"({by_drain}) OR {overtaken}")


_MISSING = "due AND NOT acked AND NOT dead_letter AND NOT shared_dead_letter"
_MISSING_WARM = "due AND NOT warm_acked AND NOT warm_dead_letter AND NOT warm_shared_dead_letter"
_CLASS = sql.case(
    ("unowed", f"'{UNOWED}'"),
    ("deliveries > 0 AND copies = 0", "if(never_sent AND NOT started, 'unmatched', 'phantom')"),
    ("confirmed_acks > copies AND NOT (on_topic AND sub IS NULL AND dead_letter)", "'duplicated'"),
    (f"overdue AND came_cold AND {_MISSING_WARM}", "'stranded'"),
    (_MISSING, "if(NOT overdue, 'pending', if(deliveries > 0, 'abandoned', 'lost'))"),
    ("dead_letter OR (shared_dead_letter AND NOT acked)", "'dead_lettered'"),
    ("deliveries > 1", "if(copies > 1, 'resent', 'redelivered')"),
    ("deliveries > 0", "if(confirmed, 'ok', 'recovered')"),
    ("copies > 0", "'in_doubt'"),
    otherwise="'rejected'",
)
