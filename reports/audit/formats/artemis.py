"""Artemis's audit log, from the logger org.apache.activemq.audit.message."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit.base import sql
from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats import broker_logs
from onemaster.reports.audit.formats.layout import Head, SparkLayout
from onemaster.reports.audit.formats.lines import read_dated_records, read_lines
from onemaster.reports.audit.formats.rows import event_rows, iso_time

_SENT, _DELIVERED, _ACKED = "601500", "601501", "601502"
# Layouts and verbs vary, so only the code counts; the first one, since a property may quote another.
_CODE = r"AMQ(\d{6}): "
_TIME = rf"^.*?(20{broker_logs.TIME_AFTER_CENTURY}).*?AMQ\d{{6}}: "
_BEFORE_A_RECORD = r"\n(?=[^\n]*?AMQ\d{6}: User )"
# Until 2.24, a send or an ack was logged as it arrived, and neither its transaction nor a rollback was.
_BEFORE_COMMIT = r"AMQ60150[02]: User [^\[\n]*? is (?:sending|acknowledging) a message"
_QUEUE = r" message from (.+?): (?:Reference\[|PagedReference|\w*Message)"
_PROPERTIES = r"(?s)(?:TypedProperties|applicationProperties=)(.*)"
_MULTICAST = r"_AMQ_ROUTING_TYPE=0|x-opt-jms-dest=[13]\b"
_INTERNAL = r"^(activemq\.(notifications|management)|ActiveMQ\.Advisory\.|\$\.artemis\.internal|\$sys\.)"
# What follows the break may be the application's id, the routing type, or the mark of a dead letter.
_CUT_SHORT = (
    "(contains(line, 'properties=TypedProperties[') AND NOT contains(line, ']]@')) "
    "OR (contains(line, 'applicationProperties=') AND NOT contains(line, ', properties='))"
)


@dataclass(frozen=True)
class Artemis(SparkLayout):
    name = "artemis"
    only_suspects = True
    records_acks = True
    by_a_broker = True
    dated: bool
    """Its records begin with their date, so one whose properties hold line breaks can be put together."""
    before_commit: bool

    @property
    def confirms_only_by_delivery(self) -> bool:
        return self.before_commit

    def notes(self, reading: Reading) -> list[str]:
        return [
            "Artemis logs that it routed a message, not that the sender was told, so these findings are "
            "suspects. AMQ601500 counts as a confirmed send and AMQ601502 (from Artemis 2.18) as a confirmed "
            "consumption. Multicast addresses are checked for duplicates, not for loss.",
            *[
                "Artemis before 2.24 logs sends and acks before their commit, and logs no rollback. "
                "A send counts as confirmed once it is delivered, and an ack unless its node delivers the "
                "message again."
            ]
            * self.before_commit,
        ]

    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        coded = sql.select(self._records(spark, files), "*", code=sql.extract("line", _CODE))
        records = _parse(
            broker_logs.with_nodes(coded.where(f"code IN {_SENT, _DELIVERED, _ACKED}"), files), reading
        )
        early = sql.matches("line", _BEFORE_COMMIT) if self.before_commit else "false"
        if self.before_commit:
            records = _with_outcomes(records)
        else:
            records = sql.select(records, "*", delivered="true", came_again="false")
        names = sql.case(
            (sql.matches("address", _INTERNAL), "array('other')"),
            (f"code = '{_SENT}' AND NOT delivered AND {early}", "array('send')"),
            (f"code = '{_ACKED}' AND came_again AND NOT dlq AND {early}", "array('ack', 'ack_fail')"),
            (f"code = '{_SENT}' AND NOT dlq", "array('send', 'send_ok')"),
            # The move to a dead-letter address was already logged as an ack.
            (f"code = '{_DELIVERED}' OR dlq", "array('deliver')"),
            otherwise="array('ack_ok')",
        )
        events = sql.select(
            sql.select(records, "*", event=f"explode({names})"),
            "file",
            "line",
            "ts",
            "event",
            "node",
            "dlq",
            id="if(event = 'other', NULL, id)",
            dest="if(multicast, concat('topic://', address), address)",
            sub="if(NOT dlq AND (multicast OR diverted OR (NOT anycast AND queue != address)), queue, NULL)",
            problem=f"if({_CUT_SHORT}, 'its message is cut short', NULL)",
        )
        return event_rows(events)

    def _records(self, spark: SparkSession, files: Sequence[LogFile]) -> DataFrame:
        if not self.dated:
            return read_lines(spark, files)
        # If the layout changes further down, its records must not pass for the rest of the one before.
        each = f"explode(split(line, {sql.text(_BEFORE_A_RECORD)}))"
        return sql.select(read_dated_records(spark, files), "file", line=each)


def _with_outcomes(records: DataFrame) -> DataFrame:
    """What became of each of the broker's own copies shows whether a send or an ack was committed."""
    copy = "PARTITION BY id, address, copy"
    delivery = f"if(code = '{_DELIVERED}', ts, NULL)"
    return sql.select(
        records,
        "*",
        delivered=f"max(code != '{_SENT}') OVER ({copy})",
        # An ack in the same millisecond as a delivery follows it, unless another ack does.
        came_again=f"coalesce(max({delivery}) OVER ({copy}, node, queue) > ts, false) "
        f"OR (code = '{_ACKED}' AND row_number() OVER ({copy}, node, queue, code ORDER BY ts DESC) > 1)",
    )


def _value(name: str) -> str:
    pattern = rf"[\[{{( ,]{name}=([^,\]}}]+)"
    return f"nullif({sql.extract('line', pattern)}, 'null')"


def _parse(lines: DataFrame, reading: Reading) -> DataFrame:
    found = sql.select(
        lines,
        "*",
        time=sql.extract("line", _TIME),
        queue=sql.extract("line", _QUEUE),
        origin=f"if(code = '{_SENT}', NULL, {_value('(?:_AMQ_ORIG_ADDRESS|x-opt-ORIG-ADDRESS)')})",
    )
    original = _value("(?:_AMQ_ORIG_MESSAGE_ID|x-opt-ORIG-MESSAGE-ID)")
    ids = [
        _value("userID"),
        _value("messageId"),
        f"if(origin IS NULL, NULL, {original})",
        _value("messageID"),
    ]
    if reading.id_property:
        pattern = broker_logs.property_pattern(reading.id_property)
        ids.insert(0, sql.extract(sql.extract("line", _PROPERTIES), pattern))
    return sql.select(
        found,
        "file",
        "line",
        "node",
        "code",
        "queue",
        ts=iso_time("time", reading.timezone),
        id=f"coalesce({', '.join(ids)})",
        copy=f"if(origin IS NULL, {_value('messageID')}, {original})",
        address=f"substring_index(coalesce(origin, {_value('address')}), '::', 1)",
        dlq=f"origin IS NOT NULL AND {_value('(?:_AMQ_ORIG_QUEUE|x-opt-ORIG-QUEUE)')} IS NOT NULL",
        diverted="origin IS NOT NULL",
        multicast=sql.matches("line", _MULTICAST),
        anycast="contains(line, '_AMQ_ROUTING_TYPE=1')",
    )


def recognise(head: Head, reading: Reading) -> Artemis | None:
    codes = [(found[1], line) for line in head.lines if (found := re.search(_CODE, line))]
    records = [(code, line) for code, line in codes if code in (_SENT, _DELIVERED, _ACKED)]
    if not records:
        return None
    sends = (line for code, line in records if code == _SENT and "address=activemq." not in line)
    broker_logs.require_property(head, sends, reading)
    return Artemis(
        dated=any(line.startswith("20") for _, line in records),
        before_commit=any(re.search(_BEFORE_COMMIT, line) for _, line in records),
    )
