"""ActiveMQ Classic's loggingBrokerPlugin, in the stock layout or Karaf's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit.base import sql
from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats import broker_logs
from onemaster.reports.audit.formats.layout import Head, SparkLayout
from onemaster.reports.audit.formats.lines import read_dated_records
from onemaster.reports.audit.formats.rows import event_rows, iso_time

_VERBS = {
    "Sending message:": "send",
    "preProcessDispatch:": "dispatch",
    "postProcessDispatch:": "dispatched",
    "Acknowledging message for client ID:": "ack",
    "Message consumed:": "consumed",
    "Sending to DLQ:": "dead",
    "Message has expired:": "dead",
    "Message discarded:": "dead",
    "Beginning transaction:": "begin",
    "Committing transaction:": "commit",
    "Rolling back Transaction:": "rollback",
    "Is now the master broker:": "master",
}
# No brace may come before the verb: then it cannot be inside the dump of a message.
_RECORD = rf"^(20{broker_logs.TIME_AFTER_CENTURY}) *\|(?:[^|{{\n]*\|){{1,4}}? *({'|'.join(_VERBS)}) "
_ACKED_ID = r"^[^\n]*?client ID: [^\n]*?, (\S+:\d+) *(?:\||\r?\n|\r?$)"
_TRANSACTION = r"ransaction: ([^\r\n]*?)(?: \| |\r?\n|\r?$)"
_PROPERTIES = r"(?s)[{ ]properties = (\{.*?\}(?=, \w+ = |\})|null)"


@dataclass(frozen=True)
class ActiveMq(SparkLayout):
    name = "activemq"
    only_suspects = True
    records_acks = True
    by_a_broker = True

    def notes(self, reading: Reading) -> list[str]:
        return [
            "ActiveMQ logs a send or an ack before it runs, and logs refused ones alike, so these findings "
            "are suspects. A send counts as confirmed unless its transaction did not commit. An ack counts "
            "as a consumption once for each dispatch not marked as a redelivery. Topics are not judged.",
            *broker_logs.id_note(reading),
        ]

    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        records = _parse(broker_logs.with_nodes(read_dated_records(spark, files), files), reading)
        # An ack of several messages names none. It is taken to cover what its node dispatched before it.
        batch_acks = sql.aggregate(
            records.where("verb = 'ack' AND message IS NULL"), ["node"], batch_acked="max(ts)"
        )
        return event_rows(_events(_by_message(_by_transaction(records)).join(batch_acks, "node", "left")))


def _field(name: str) -> str:
    """The first one: a message's own fields precede its properties and text, which may hold anything."""
    pattern = rf"[{{ ]{name} = (.*?)(?:, \w+ = |\}})"
    return f"nullif({sql.extract('line', pattern)}, 'null')"


def _parse(lines: DataFrame, reading: Reading) -> DataFrame:
    verbs = ", ".join(f"'{said}', '{verb}'" for said, verb in _VERBS.items())
    found = sql.select(
        lines.where(sql.matches("line", _RECORD)),
        "*",
        verb=f"try_element_at(map({verbs}), {sql.extract('line', _RECORD, 2)})",
        time=sql.extract("line", _RECORD),
        properties=sql.extract("line", _PROPERTIES),
    )
    application_id = "cast(NULL AS string)"
    if reading.id_property:
        application_id = sql.extract("properties", broker_logs.property_pattern(reading.id_property))
    about_transaction = "verb IN ('begin', 'commit', 'rollback')"
    return sql.select(
        found,
        "file",
        "node",
        "verb",
        line="left(line, 200)",
        ts=iso_time("time", reading.timezone),
        message=f"if(verb = 'ack', {sql.extract('line', _ACKED_ID)}, {_field('messageId')})",
        application_id=application_id,
        destination=_field("destination"),
        original=_field("originalDestination"),
        consumer=_field("consumerId"),
        redelivered=sql.matches("line", r"[{ ]redeliveryCounter = [1-9]"),
        failed_before="coalesce(contains(properties, 'dlqDeliveryFailureCause='), false)",
        empty=sql.matches("line", r"^[^\n]*?Dispatch \{[^{]*message = null"),
        tx=sql.case(
            (about_transaction, sql.extract("line", _TRANSACTION)), ("verb = 'send'", _field("transactionId"))
        ),
    ).where("destination IS NULL OR NOT contains(destination, '://ActiveMQ.Advisory.')")


def _by_transaction(records: DataFrame) -> DataFrame:
    transaction = "OVER (PARTITION BY coalesce(tx, message, cast(ts AS string)))"
    return sql.select(
        records,
        "*",
        **{f"saw_{verb}": f"max(verb = '{verb}') {transaction}" for verb in ("begin", "commit", "rollback")},
        dead="verb = 'dead' OR (original IS NOT NULL AND (failed_before OR contains(destination, 'DLQ')))",
    )


def _by_message(records: DataFrame) -> DataFrame:
    """An ack names only the broker's id; the other records of that id say the rest."""
    key = "PARTITION BY coalesce(message, cast(ts AS string))"
    live = "NOT dead AND verb IN ('dispatch', 'dispatched')"
    known = sql.select(
        records,
        "*",
        id=f"if(message IS NULL, NULL, coalesce(max(application_id) OVER ({key}), message))",
        dest=f"coalesce(min(if(verb = 'send' AND NOT dead, destination, NULL)) OVER ({key}), "
        f"min(original) OVER ({key}), min(destination) OVER ({key}))",
        # Each dispatch is logged twice, before and after.
        delivery=f"if(max(verb = 'dispatch') OVER ({key}), 'dispatch', 'dispatched')",
        acks=f"count_if(verb = 'ack') OVER ({key})",
        ack_number=f"count_if(verb = 'ack') OVER ({key} ORDER BY ts ROWS UNBOUNDED PRECEDING)",
    )
    subscriber = sql.case(
        ("contains(destination, 'topic://')", "consumer"), ("destination != dest", "destination")
    )
    return sql.select(
        sql.select(known, "*", sub=f"if({live}, {subscriber}, NULL)"),
        "*",
        fresh=f"count_if(verb = delivery AND NOT dead AND NOT redelivered) OVER ({key})",
        fanned_out=f"count(sub) OVER ({key}) > 0",
    )


def _events(records: DataFrame) -> DataFrame:
    dumped = "verb IN ('send', 'dispatch', 'dispatched', 'consumed', 'dead') AND NOT empty"
    cut_short = f"{dumped} AND (message IS NULL OR destination IS NULL)"
    names = sql.case(
        ("message IS NULL OR dest IS NULL", "array('other')"),
        ("dead", "array('deliver')"),
        ("verb = 'send' AND saw_rollback AND NOT saw_commit", "array('send', 'send_fail')"),
        ("verb = 'send' AND saw_begin AND NOT saw_commit", "array('send')"),
        ("verb = 'send'", "array('send', 'send_ok')"),
        ("verb = delivery AND acks = 0 AND ts <= batch_acked", "array('deliver', 'ack')"),
        ("verb = delivery", "array('deliver')"),
        ("fanned_out", "array('other')"),
        ("verb = 'ack' AND ack_number <= greatest(fresh, 1)", "array('ack_ok')"),
        ("verb = 'consumed' AND acks = 0", "array('ack')"),
        otherwise="array('other')",
    )
    events = sql.select(records, "*", event=f"explode({names})")
    return sql.select(
        events,
        "file",
        "line",
        "ts",
        "event",
        "dest",
        "node",
        "sub",
        id="if(event = 'other', NULL, id)",
        dlq="dead",
        problem=f"if({cut_short}, 'its message is cut short', NULL)",
    )


def recognise(head: Head, reading: Reading) -> ActiveMq | None:
    records = [line for line in head.lines if re.match(_RECORD, line)]
    if not records:
        return None
    broker_logs.require_property(head, (line for line in records if "Sending message: " in line), reading)
    return ActiveMq()
