"""Applications' own logs, with invented values and planted answers. Each folder has its sources file."""

import shutil
from pathlib import Path

import pytest

from onemaster.reports.audit.rendering import render
from onemaster.reports.history.spelling import format_time

SAMPLES = Path(__file__).parent / "samples"
GUIDS = "6b4cb242-4a23-4596-a217-beaddbc496cb", "0cb1e29c-658c-4a14-95e6-0af593bd04cf"
GUID_MAPS = [
    f"--map={pair}"
    for pair in (
        "ts=UpdatedAt",
        "event=Status",
        "id=MessageId",
        "dest=Topic",
        "send_ok=Sent",
        "deliver=processed",
    )
]
# What is lost, what is duplicated, and when a master changed.
ANSWERS = {
    "text-spring-boot": ("ORD-1010 ORD-1011", "ORD-1009", "09:01:07"),
    "docker-json-file": ("ORD-2011", "ORD-2010", "09:01:07"),
    "json-logstash-flat": ("T5510 T5511", "T5509", "09:01:08"),
    "json-otlp-spans": ("msg-311", "msg-309", "09:01:08"),
    "tables-excel-german": ("0004710 0004711", "0004709", ""),
    "tables-guid-case": (*GUIDS, ""),
    "rotated-overlap-hides-duplicate": ("", "r109 r110", "09:01:08"),
    "zones-two-producers": ("z310 z311", "z309", "09:01:08"),
    "short-one-of-two-consumers": ("w623", "", "09:02:08"),
    "fanout-group-column": ("e710@shipping e711@shipping", "", "09:01:08"),
    "fanout-folder-per-group": ("v809@shipping v811@billing v811@shipping", "v809@billing", "09:01:08"),
    "day-two-failovers": ("d40052 d40056 d40396 d40400 d40404 d40408 d40412 d40416", "", "09:01:00 09:07:00"),
    "two-active-brokers": ("a40", "", ""),
}


def ids(found, name):
    return " ".join(
        sorted(id + (f"@{sub}" if sub else "") for (_, id, sub), own in found.items() if own == name)
    )


def answer(summary, found):
    changes = " ".join(format_time(change["ts"])[11:19] for change in summary["master_changes"])
    return ids(found, "lost"), ids(found, "duplicated"), changes


def logs(name):
    return [path for path in (SAMPLES / name).iterdir() if path.suffix != ".toml"]


@pytest.mark.parametrize("name", ANSWERS)
def test_each_sample_gives_its_planted_answer(anomalies, name):
    sources = SAMPLES / name / "sources.toml"
    judging = "--settle=30" if name.startswith(("zones", "short")) else "--drained"
    summary, found = anomalies("--sources", sources, judging)
    assert answer(summary, found) == ANSWERS[name]
    assert (summary["verdict"], summary["unreadable"], ids(found, "phantom")) == ("fail", 0, "")
    assert len(sources.read_text().splitlines()) < 25


def test_each_loss_is_put_beside_its_own_failover(audit):
    summary = audit(*logs("day-two-failovers"), "--drained")
    told = [(burst["messages"], burst["master_change"]["from"]) for burst in summary["bursts"]]
    assert told == [(6, "mq-b"), (2, "mq-a")]


def test_a_clients_reconnection_gives_the_node_and_each_source_has_a_line(audit):
    summary = audit("--sources", SAMPLES / "text-spring-boot/sources.toml", "--drained")
    assert [(sample["class"], sample["node"]) for sample in summary["samples"][:2]] == [
        ("duplicated", "mq-b"),
        ("lost", "mq-a"),
    ]
    assert {burst["master_change"]["to"] for burst in summary["bursts"] if burst["class"] == "lost"} == {
        "mq-b"
    }
    assert (
        "checkout.log: 2026-03-17 08:59:57.000 to 2026-03-17 09:02:03.411, 25 sends, 0 reads, 11 lines"
        in render(summary)
    )


@pytest.mark.parametrize("judging", ["--drained", "--settle=30"])
def test_ids_in_another_case_are_inconclusive_and_the_setting_is_named(audit, judging):
    summary = audit(*logs("tables-guid-case"), *GUID_MAPS, judging)
    assert summary["verdict"] == "inconclusive"
    assert all(
        word in summary["reason"] for word in (GUIDS[1], GUIDS[1].upper(), "'orders'", "ignore_id_case")
    )


def test_one_group_under_another_name_spoils_the_fit(audit, tmp_path):
    shutil.copytree(SAMPLES / "fanout-folder-per-group", tmp_path, dirs_exist_ok=True)
    (tmp_path / "billing/events.csv").unlink()
    log = tmp_path / "shipping/events.csv"
    log.write_text(log.read_text().replace("Consumer.shipping.VirtualTopic.Orders", "shipping.in"))
    summary = audit("--sources", tmp_path / "sources.toml", "--drained")
    assert summary["verdict"] == "inconclusive"
    assert 'destinations = { "shipping.in" = "VirtualTopic.Orders" }' in summary["reason"]


def test_a_zone_that_nobody_named_is_found_and_makes_no_false_loss(anomalies):
    summary, found = anomalies(*logs("zones-two-producers"), "--settle=30")
    assert answer(summary, found) == ANSWERS["zones-two-producers"]
    assert "producer-frankfurt.csv seem to be 1 h (+01:00) ahead" in summary["notes"][0]


@pytest.mark.parametrize(
    ("name", "words", "note"),
    [
        ("rotated-overlap-hides-duplicate", ["--drained"], "5 events are the same in two files"),
        (
            "short-one-of-two-consumers",
            ["--settle=30"],
            "worker-1.csv begins at 2026-03-17 09:00:45.798. They cannot",
        ),
        ("short-one-of-two-consumers", ["--drained"], "only because the log is said to be whole"),
        ("fanout-group-column", ["--drained"], "--map sub=COLUMN"),
        ("two-active-brokers", ["--drained"], "mq-a, mq-b confirmed sends side by side"),
    ],
)
def test_what_may_mislead_is_said(audit, name, words, note):
    assert note in render(audit(*logs(name), *words))
