"""The one pass over all events: parse once, shuffle once, and keep little.

A *part* stands for the events of one kind, of one message, that share a node, a subscription and their
flags. So a message repeated without end is still a few rows. Plainly sound messages, nearly all of a real
log, can be *folded* further, into one part a second that counts their confirmations.
"""

from itertools import product

from pyspark.sql import DataFrame

from onemaster.reports.audit import sql
from onemaster.reports.spelling import MESSAGE_EVENTS

KIND_OF = {name: number for number, name in enumerate(MESSAGE_EVENTS)}
SEND, SEND_OK, SEND_FAIL, DELIVER, ACK, ACK_OK, ACK_FAIL = KIND_OF.values()
_KEYS = ("dest", "id", "sub", "node", "dlq", "cold", "aside", "kind")

# A message's signature is the sum of these weights: its counts, as digits in this base.
_BASE = 32
_WEIGHTS = {SEND_OK: 1, DELIVER: _BASE, ACK: _BASE**2, ACK_OK: _BASE**3, ACK_FAIL: _BASE**4}
_UNUSUAL = _BASE**4


def tally(events: DataFrame) -> DataFrame:
    """Events, as formats.rows gives them, to parts."""
    return sql.select(
        sql.aggregate(events, _KEYS, times="count(*)", first="min(ts)", last="max(ts)"),
        *_KEYS,
        folded="false",
        times="times",
        first="first",
        last="last",
        events="times",
        earliest="first",
        latest="last",
        has_acks=f"kind IN ({ACK}, {ACK_OK})",
        sent="cast(NULL AS bigint)",
    )


def tally_and_fold(events: DataFrame, partitions: int, *, auto_ack: bool) -> DataFrame:
    """The same, but the messages that were confirmed once and consumed once are folded.

    They are `ok`, unless their destination proves to have subscriptions or `auto_ack` proves wrong:
    `Facts.allows_folding` says so afterwards.
    """
    spread = sql.select(events, *_KEYS, "ts", key="xxhash64(dest, id)").repartition(partitions, "key")
    # Both sides of this join read the same shuffle files, so the input is still parsed once.
    joined = spread.join(_plain_messages(spread, auto_ack).hint("shuffle_hash"), "key", "left")
    kept = sql.select(
        joined.where(f"own_events IS NULL OR kind = {SEND_OK}"),
        *(name for name in (*_KEYS, "ts") if name != "id"),
        "own_events",
        "own_earliest",
        "own_latest",
        "own_acks",
        "own_sent",
        id="if(own_events IS NULL, id, NULL)",
        folded="own_events IS NOT NULL",
        second="if(own_events IS NULL, NULL, ts DIV 1000000)",
    )
    return sql.aggregate(
        kept,
        (*_KEYS, "folded", "second"),
        times="count(*)",
        first="min(ts)",
        last="max(ts)",
        events="sum(coalesce(own_events, 1))",
        earliest="min(coalesce(own_earliest, ts))",
        latest="max(coalesce(own_latest, ts))",
        has_acks=f"max(coalesce(own_acks, kind IN ({ACK}, {ACK_OK})))",
        sent="max(own_sent)",
    ).drop("second")


def _plain_messages(spread: DataFrame, auto_ack: bool) -> DataFrame:
    """All aggregates here are numbers, which keeps Spark on its compiled hash aggregation."""
    # No node is ''. Naming it keeps every column on this side too, or Spark would not share the shuffle.
    unusual = "sub IS NOT NULL OR aside IS NOT NULL OR dlq OR cold OR node = ''"
    weights = ((f"kind = {kind}", str(weight)) for kind, weight in _WEIGHTS.items())
    weighed = sql.select(
        spread,
        "key",
        "kind",
        "ts",
        weight=sql.case((unusual, str(_UNUSUAL)), *weights, otherwise="0"),
        check="hash(id, dest)",
    )
    messages = sql.aggregate(
        weighed,
        ["key"],
        own_events="count(*)",
        own_earliest="min(ts)",
        own_latest="max(ts)",
        own_sent=f"min(if(kind <= {SEND_OK}, ts, NULL))",
        signature="sum(weight)",
        one_message="min(check) = max(check)",  # and not two that share a key
    )
    plain = tuple(
        _WEIGHTS[SEND_OK] + deliver * _WEIGHTS[DELIVER] + ack * _WEIGHTS[ACK] + ack_ok * _WEIGHTS[ACK_OK]
        for deliver, ack, ack_ok in product((0, 1), repeat=3)
        if ack or ack_ok or (deliver and auto_ack)
    )
    return sql.select(
        messages.where(f"own_events < {_BASE} AND one_message AND signature IN {plain}"),
        "*",
        own_acks=f"signature >= {_WEIGHTS[ACK]}",
    )
