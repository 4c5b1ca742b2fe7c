"""The Spark job and the pure-Python classes must agree, message by message."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest

from onemaster.reports.audit import classify_messages
from onemaster.reports.history.classes import CLASSES, VIOLATIONS, classify
from onemaster.reports.history.reading import HistoryError, read_history
from support.audit_histories import onemaster, random_histories, story, write_history


@pytest.mark.parametrize(
    ("seed", "count", "shape", "judging"),
    [
        (1, 300, {}, {}),  # over 1 MiB, so Spark compiles its queries as it does for a large log
        (2, 50, {}, {"settle": 2.5}),
        (3, 50, {"plain_topics": True}, {"settle": 0}),
        (4, 50, {"acks": False}, {"settle": 4}),
        (5, 50, {"acks": False}, {"drained": True}),
    ],
)
def test_random_histories_get_the_same_classes(anomalies, tmp_path, seed, count, shape, judging):
    events = random_histories(random.Random(seed), count, **shape)
    for part in range(3):
        write_history(tmp_path / f"host-{part}.jsonl", events[part::3])
    expected = classify(read_history(tmp_path).events, **judging)
    words = [f"--{name}" if value is True else f"--{name}={value}" for name, value in judging.items()]

    summary, found = anomalies(tmp_path, *words)

    assert found == {key: name for key, name in expected.classes.items() if name != "ok"}
    assert (summary["counts"], summary["events"], summary["unreadable"]) == (
        expected.counts(),
        len(events),
        0,
    )
    if seed == 1:
        assert set(summary["counts"]) == set(CLASSES)
        assert set(summary["notes"]) >= set(expected.notes)
        assert summary["repeated"] == read_history(tmp_path).repeated > 0
        assert json.loads(onemaster("check", tmp_path, "--json").stdout)["counts"] == summary["counts"]


def test_an_ack_far_down_the_log_ends_the_guess_of_auto_acknowledging(audit, tmp_path):
    events = [event for n in range(1000) for event in story(str(n), "send_ok deliver")]
    automatic = audit(write_history(tmp_path / "a.jsonl", events), "--drained")
    explicit = audit(write_history(tmp_path / "b.jsonl", events + story("last")), "--drained")
    assert (automatic["counts"], explicit["counts"]) == ({"ok": 1000}, {"abandoned": 1000, "ok": 1})
    assert "acknowledge automatically" in automatic["notes"][0]


def test_the_library_call_gives_every_message_its_class(spark, tmp_path):
    path = write_history(tmp_path / "h.jsonl", random_histories(random.Random(6), 30, plain_topics=True))
    rows = classify_messages(spark.read.json(str(path)), settle=3).collect()
    assert {(row.dest, row.id, row.sub): row["class"] for row in rows} == classify(
        read_history(path).events, settle=3
    ).classes


def test_the_library_call_refuses_what_it_cannot_read(spark):
    with pytest.raises(HistoryError, match="no column 'dest'"):
        classify_messages(spark.sql("SELECT 1 ts, 'send' event, 'a' id"))
    with pytest.raises(HistoryError, match="it has no id"):
        classify_messages(spark.sql("SELECT 1 ts, 'send' event, NULL id, 'q' dest"))


@pytest.mark.parametrize(
    ("mutant", "requirement"), [("acks-not-stored", "MSG-2"), ("delivery-counts-as-ack", "MSG-1")]
)
def test_a_mutants_run_folder_gives_the_ids_that_the_suite_named(anomalies, tmp_path, mutant, requirement):
    options = [
        "--topology=lease-db",
        f"--requirement={requirement}",
        f"--mutant={mutant}",
        f"--run-dir={tmp_path}/run",
    ]
    suite = subprocess.run(
        [sys.executable, "-m", "pytest", "suites/", "-p", "no:cacheprovider", *options],
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        timeout=600,
        check=False,
    )
    assert suite.returncode == 1, suite.stdout[-2000:]
    [results] = (tmp_path / "run").rglob("results.json")
    findings = [
        finding
        for scenario in json.loads(results.read_text())["scenarios"]
        for finding in scenario["findings"]
        if finding["check"] in ("no_loss", "no_duplicates", "no_phantoms")
    ]

    summary, found = anomalies(results.parent)

    violations = [id for (_, id, _), name in found.items() if name in VIOLATIONS]
    assert (summary["verdict"], len(violations)) == ("fail", sum(finding["total"] for finding in findings))
    named = {id for finding in findings for id in finding["ids"]}
    whole = all(len(finding["ids"]) == finding["total"] for finding in findings)
    assert named == set(violations) if whole else named < set(violations)
