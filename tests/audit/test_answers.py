"""What the summary says: where, when, beside which change of master, and with what verdict."""

import json

import pytest

from onemaster.reports.audit.rendering import render
from onemaster.reports.history.events import Event
from onemaster.reports.history.reading import HistoryError
from support.audit_histories import EPOCH, SECOND, SOUND, as_json_lines, story, write_history


@pytest.fixture(scope="module")
def incident(audit, tmp_path_factory):
    """An hour on two queues. Node a dies at 1800 s with ten sends unstored; b consumes three again."""
    events = []
    for at in [*range(0, 1790, 2), *range(1805, 3600, 2)]:
        events += story(f"m{at}", at=at, dest=f"/queue/{at // 2 % 2}", node="a" if at < 1800 else "b")
    for n in range(10):
        events += story(f"lost{n}\x1b[2J", "send send_ok", at=1790 + n, dest="/queue/0", node="a")
    for at in (1778, 1782, 1786):
        events += story(f"m{at}", "deliver ack_ok", at=1806, dest="/queue/1", node="b")
    folder = tmp_path_factory.mktemp("incident")
    summary = audit(write_history(folder / "h.jsonl", events), "--settle=60", "--out", folder / "out")
    return folder, summary


def test_counts_add_up_by_destination_node_and_time(incident):
    _, summary = incident
    assert summary["counts"] == {"duplicated": 3, "lost": 10, "ok": 1790}
    for breakdown in ("destinations", "nodes", "buckets"):
        totals = {
            name: sum(g["counts"].get(name, 0) for g in summary[breakdown]) for name in summary["counts"]
        }
        assert totals == summary["counts"]
    assert [(g["node"], set(g["counts"])) for g in summary["nodes"]] == [
        ("a", {"lost", "ok"}),
        ("b", {"duplicated", "ok"}),
    ]
    assert [g["dest"] for g in summary["destinations"] if "lost" in g["counts"]] == ["/queue/0"]


def test_bursts_are_tied_to_the_change_of_master(incident):
    _, summary = incident
    [change] = summary["master_changes"]
    assert (change["from"], change["to"], change["ts"]) == ("a", "b", EPOCH + 1805 * SECOND + 1)
    assert [(b["class"], b["messages"], b["master_change"]) for b in summary["bursts"]] == [
        ("lost", 10, change),
        ("duplicated", 3, change),
    ]


def test_a_sample_shows_its_events_on_each_node(incident):
    sample = incident[1]["samples"][0]
    told = [(event["event"], event["node"]) for event in sample["events"]]
    assert sample["id"] == "m1778"
    assert told == [(name, "a") for name in SOUND.split()] + [("deliver", "b"), ("ack_ok", "b")]


def test_the_text_ends_with_the_verdict_and_cannot_drive_the_terminal(incident):
    text = render(incident[1])
    assert text.endswith("FAIL: 3 duplicated, 10 lost")
    assert "10 lost in 9.0 s, beside 2026-09-21 14:43:25.000  a -> b" in text
    assert "lost0\\x1b[2J" in text


def test_out_overwrites_nothing_unasked(audit, incident):
    folder, summary = incident
    assert json.loads((folder / "out/summary.json").read_text()) == summary
    page = folder / "out/report.html"
    assert "lost0" in page.read_text()
    page.write_text("stale")
    (folder / "out/mine.txt").write_text("kept")
    with pytest.raises(HistoryError, match="--overwrite"):
        audit(folder / "h.jsonl", "--out", folder / "out")
    again = audit(folder / "h.jsonl", "--out", f"file://{folder}/out", "--overwrite")
    assert json.loads((folder / "out/summary.json").read_text()) == again != summary
    assert "<html" in page.read_text()
    assert (folder / "out/mine.txt").read_text() == "kept"


@pytest.mark.parametrize(
    ("stories", "junk", "words", "verdict"),
    [
        (["send"], 0, [], "inconclusive"),
        ([SOUND], 1, ["--allow-unreadable=1"], "pass"),
        ([SOUND, "send_ok"], 1, ["--drained"], "inconclusive"),
        (["send_ok", "send_ok"], 1, ["--drained"], "fail"),
        ([SOUND, "send_ok"], 0, ["--fail-on=violations,pending"], "fail"),
        ([SOUND, "send_ok"], 0, ["--drained", "--fail-on=duplicated"], "pass"),
    ],
)
def test_verdict(audit, tmp_path, stories, junk, words, verdict):
    events = [event for n, told in enumerate(stories) for event in story(str(n), told)]
    (tmp_path / "h.jsonl").write_text(as_json_lines(events) + "junk\n" * junk)
    assert audit(tmp_path, *words)["verdict"] == verdict


def test_a_run_folder_mixes_drained_and_undrained_histories(audit, tmp_path):
    for scope, drained in (("one", True), ("two", False)):
        bounds = [
            Event.of(EPOCH, "start", scope=scope, acks="client"),
            Event.of(EPOCH, "end", scope=scope, drained=drained),
        ]
        write_history(
            tmp_path / scope / "history.jsonl",
            bounds + story("1", "send_ok deliver", dest=f"/queue/{scope}.q"),
        )
        (tmp_path / scope / "node.log").write_text("starting\n")
    (tmp_path / "results.json").write_text("{}")
    assert audit(tmp_path)["counts"] == {"abandoned": 1, "pending": 1}


def test_the_summary_stays_small_when_everything_is_wrong(audit, tmp_path):
    events = [
        e for n in range(6000) for e in story(str(n), "send_ok", at=n * 90, dest=f"q{n // 2}", node=f"n{n}")
    ]
    summary = audit(write_history(tmp_path / "h.jsonl", events), "--drained")
    assert summary["counts"] == {"lost": 6000}
    assert summary["truncated"] == ["destinations", "nodes", "master_changes"]
    assert len(json.dumps(summary)) < 100_000
