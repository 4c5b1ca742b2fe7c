"""Logs that do not tell one whole story. Each destination here is a case of its own."""

import csv
import gzip

import pytest

from onemaster.reports.audit.rendering import render
from onemaster.reports.history.reading import HistoryError
from support.audit_histories import as_json_lines, story, write_history


def sent(dest, times):
    return [event for at in times for event in story(f"m{at}", "send_ok", at, dest)]


def read(dest, times, lag=0.2, **fields):
    return [event for at in times for event in story(f"m{at}", "deliver", at + lag, dest, **fields)]


def but(times, *missing):
    return [at for at in times if at not in missing]


def test_only_what_every_consumers_log_covers_is_lost(anomalies, tmp_path):
    times = range(0, 600, 5)
    logs = {
        "producer.log": [e for dest in ("hole", "sequel", "behind") for e in sent(dest, times)],
        "hole/app.log.3": read("hole", but(times[:30], 50)),
        "hole/app.log.1": read("hole", times[36:90]),
        "hole/app.log": read("hole", but(times[91:], 500)),
        "pod-a.log": read("sequel", times[:50]),
        "pod-b.log": read("sequel", times[52:]),
        "slow-1.log": read("behind", but(times[::2], 100), lag=200),
        "slow-2.log": read("behind", times[1:60:2], lag=200),
    }
    for name, events in logs.items():
        write_history(tmp_path / name, events)
    summary, found = anomalies(tmp_path, "--settle=30")
    lost = {(dest, id) for (dest, id, _), name in found.items() if name == "lost"}
    assert lost == {("hole", "m50"), ("hole", "m450"), ("hole", "m500"), ("behind", "m100")} | {
        ("sequel", "m250"),
        ("sequel", "m255"),
    }
    assert "6 unconsumed messages fall outside a consumer's span, in a hole before" in render(summary)


def test_what_cannot_be_judged_is_no_pass(audit, tmp_path):
    write_history(tmp_path / "producer.jsonl", sent("q", range(100)))
    assert audit(tmp_path, "--settle=5")["reason"] == "nothing was judged: no log has a read"
    write_history(tmp_path / "consumer.jsonl", read("q", range(50, 100)))
    summary = audit(tmp_path, "--settle=5")
    assert (summary["verdict"], summary["counts"]) == ("inconclusive", {"pending": 50, "ok": 50})


def test_one_consumer_whose_ids_never_match_is_not_hidden_by_another(audit, tmp_path):
    write_history(tmp_path / "producer.jsonl", sent("q", range(20)))
    write_history(tmp_path / "one.jsonl", read("q", range(0, 20, 2)))
    other = write_history(tmp_path / "other.jsonl", read("q", range(1, 20, 2)))
    other.write_text(other.read_text().replace('"m', '"ID:m'))
    summary = audit(tmp_path, "--drained")
    assert summary["verdict"] == "inconclusive"
    assert "other.jsonl reads 'ID:m1' from 'q'" in summary["reason"]


def test_a_reader_whose_clock_is_hours_ahead_is_named(audit, tmp_path):
    write_history(tmp_path / "producer.jsonl", sent("q", range(20)))
    write_history(tmp_path / "consumer.jsonl", read("q", range(19), lag=5.5 * 3600 + 1))
    summary = audit(tmp_path, "--settle=30")
    assert (summary["verdict"], summary["reason"]) == ("inconclusive", "the logs' times disagree")
    assert "5.5 h (-05:30) behind" in summary["notes"][0]


def test_a_group_that_logs_no_acks_is_not_held_to_anothers(audit, tmp_path):
    write_history(tmp_path / "a.log", story("1", "send_ok") + story("1", "deliver ack_ok", sub="a"))
    write_history(tmp_path / "b.log", story("1", "got", sub="b"))
    write_history(tmp_path / "c.log", story("1", "got", sub="c"))
    (tmp_path / "s.toml").write_text(
        "source = [{files = 'a.log'}, {files = 'b.log', events = {deliver = 'got'}},"
        "{files = 'c.log', events = {deliver = 'got', ack_ok = 'done'}}]"
    )
    assert audit("--sources", tmp_path / "s.toml", "--drained")["counts"] == {"abandoned": 1, "ok": 2}


def test_a_task_that_cannot_read_its_file_refuses_in_plain_words(audit, tmp_path):
    packed = gzip.compress(as_json_lines(sent("q", range(20_000))).encode(), 0)
    (tmp_path / "h.jsonl.gz").write_bytes(packed[:-100])
    with pytest.raises(HistoryError, match=r"^\S+h.jsonl.gz: cannot be read: Compressed file ended"):
        audit(tmp_path)


def test_the_sheet_runs_no_formula_and_a_retried_message_is_named(audit, tmp_path):
    ids = ["=1+1", "@SUM(A1)", "-2", " +3", '"a",\nb', "007"]
    events = [event for id in ids for event in story(id, "send_ok", node="=n")]
    events += story("again", "send send send_ok deliver ack_ok deliver ack_ok")
    summary = audit(write_history(tmp_path / "h.jsonl", events), "--drained", "--out", tmp_path / "out")
    with (tmp_path / "out/messages.csv").open(newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    assert list(rows[0]) == ["dest", "id", "sub", "class", "ts", "node", "time"]
    assert {row["id"] for row in rows} == {*(f"'{id}" for id in ids[:4]), *ids[4:], "again"}
    assert (rows[0]["node"], rows[0]["time"], rows[-1]["class"]) == (
        "'=n",
        "2026-09-21T14:13:20.000Z",
        "resent",
    )
    assert "not the broker's fault): again" in render(summary)
