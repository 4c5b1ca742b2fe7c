"""Logs that real brokers wrote. The last life of each broker wakes on a copy of its store from the first.

Artemis was driven over its core protocol, AMQP and OpenWire alike, each on a queue and a topic of its own.
The property `order` says what was done with a message, and other properties often hold line breaks.
Kafka's producer N sent the values N.0, N.1 and so on in life N. One group read with --verbose, one without.
"""

import gzip
from pathlib import Path

import pytest

ARTEMIS = Path(__file__).parent / "recorded/artemis-2.40.0"
KAFKA = Path(__file__).parent / "recorded/kafka-3.9.1"


def on_each_queue(**classes):
    return {(queue, id, None): name for queue in ("core", "amqp", "openwire") for id, name in classes.items()}


def test_artemis_backlogs_raise_no_alarm(anomalies):
    summary, found = anomalies(ARTEMIS / "life-2.log.gz", "--id-property=order")
    assert (summary["verdict"], summary["unreadable"]) == ("pass", 0)
    assert found == on_each_queue(twice="unmatched", resent="resent", poison="dead_lettered", left="pending")


def test_artemis_on_a_stale_store_loses_and_repeats(anomalies):
    summary, found = anomalies(ARTEMIS, "--id-property=order", "--drained")
    assert summary["reason"] == "3 duplicated, 3 lost"
    assert found == on_each_queue(twice="duplicated", resent="resent", poison="dead_lettered", left="lost")


def test_artemis_records_that_cannot_be_put_together_are_unreadable(audit, tmp_path):
    text = gzip.decompress((ARTEMIS / "life-3.log.gz").read_bytes()).decode()
    (tmp_path / "year-in-a-property.log").write_text(text.replace("\ntwo", "\n2026"))
    (tmp_path / "level-first.log").write_text(f"\n{text}".replace("\n2026-", "\nINFO 2026-"))
    (tmp_path / "changes-layout.log").write_text(text.replace("\n2026-", "\nINFO 2026-"))
    summary = audit(tmp_path)
    counted = {Path(entry["file"]).stem: entry["lines"] for entry in summary["unreadable_files"]}
    assert (counted, summary["events"]) == ({"year-in-a-property": 6, "level-first": 6}, 6)


@pytest.mark.parametrize("group", ["verbose", "quiet"])
def test_kafka_on_a_stale_store_loses_what_it_confirmed_in_between(anomalies, group):
    summary, found = anomalies(KAFKA / "producer-*", KAFKA / f"{group}-*", "--drained")
    assert (summary["counts"], summary["unreadable"]) == ({"ok": 15, "lost": 3}, 0)
    assert {id for _, id, _ in found} == {"2.0", "2.1", "2.2"}
