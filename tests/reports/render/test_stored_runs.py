"""`onemaster report` on one folder: whole, damaged, or someone else's."""

import json
import os
import re

import pytest
from markdown_it import MarkdownIt

from onemaster.reports.render.html import pages, scenario
from onemaster.reports.verdicts.expectations import Expectation
from support.report_runs import ORIGIN, add_scenario, at, failover, outcome, run_of, store_run


def page_of(folder):
    return (folder / "report.html").read_text()


def edit(folder, change):
    document = json.loads((folder / "results.json").read_text())
    change(document)
    (folder / "results.json").write_text(json.dumps(document))


@pytest.mark.parametrize(
    ("scenarios", "fields", "code"),
    [
        ([outcome("pass"), outcome("skipped")], {}, 0),
        ([outcome("fail", "no_loss", expected=True)], {}, 0),
        ([outcome("fail", "no_loss"), outcome("inconclusive")], {"finished": False}, 1),
        ([outcome("pass", red=True)], {}, 1),
        ([outcome("fail", "no_loss", red=False)], {}, 1),
        ([outcome("pass"), outcome("inconclusive", red=False, expected=True)], {}, 3),
        ([outcome("pass")], {"finished": False}, 3),
        ([outcome("pass")], {"not_started": ["test_other"]}, 3),
        ([outcome("skipped")], {}, 3),
        ([], {}, 3),
    ],
)
def test_only_a_whole_clean_run_is_green(report, tmp_path, scenarios, fields, code):
    found, output = report(store_run(tmp_path, *scenarios, **fields))

    assert found == code
    for text in output, page_of(tmp_path), (tmp_path / "summary.md").read_text():
        assert ("The gate is green" in text) == (code == 0)


def test_terminal_gives_the_table_and_the_witness(report, tmp_path):
    _, output = report(run_of(tmp_path, failover(two_masters=True)))

    assert re.search(r"lease-db\nLEASE-2 +FAIL 1\.50 s\n", output)
    assert "3.500 s  B confirmed the send of m2" in output


def test_a_missed_deadline_is_not_drawn_as_two_masters(report, tmp_path):
    promise = {"event": "expect", "check": "exits", "nodes": ["A"], "since": at(2), "until": at(4)}
    report(run_of(tmp_path, [*failover(), {"ts": at(2), **promise}]))

    assert "exits was due here" in page_of(tmp_path)
    assert 'class="overlap"' not in page_of(tmp_path)


def test_the_check_that_is_not_expected_comes_first(report, tmp_path):
    listed = Expectation("LEASE-2", "lease-db", "single_master", "always", "known")
    result = add_scenario(tmp_path, failover(two_masters=True, lost=True), expectations=[listed])
    result.known = ["single_master"]
    _, output = report(store_run(tmp_path, result))

    for text in output, page_of(tmp_path):
        assert text.index("no_loss") < text.index("single_master")


def test_the_fixed_fields_are_enough(report, tmp_path):
    finding = {"check": "single_master", "message": "A, B, A", "witness": []}
    only = {
        "name": "x",
        "requirement": "DB-1",
        "topology": "db-lock",
        "verdict": "fail",
        "findings": [finding],
    }
    document = {"format": 1, "broker": "b", "runtime": "local", "seed": 7, "scenarios": [only], "novel": 1}
    (tmp_path / "results.json").write_text(json.dumps(document))

    code, output = report(tmp_path, "--json")

    assert (code, json.loads(output)["counts"]) == (1, {"fail": 1})
    assert "There are never two masters" in page_of(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_give_the_same_page(report, tmp_path, encoding):
    report(run_of(tmp_path, failover(two_masters=True, lost=True)))
    clean = page_of(tmp_path)
    for path in tmp_path / "results.json", *tmp_path.rglob("*.jsonl"):
        path.write_text(path.read_text(), encoding, newline="\r\n")

    assert report(tmp_path)[0] == 1
    assert page_of(tmp_path) == clean


def test_damaged_history_is_drawn_as_far_as_it_goes(report, tmp_path):
    run_of(tmp_path, failover())
    (history,) = tmp_path.rglob("*.jsonl")
    odd = [
        {"ts": at(1), "event": "fault", "fault": [1], "began": "soon"},
        {"ts": at(1), "event": "expect", "replacing": "A", "nodes": 3},
        {"ts": at(1), "event": "send_ok", "id": [], "node": {}},
        {"ts": 10**400, "event": "role"},
    ]
    history.write_text("".join(json.dumps(each) + "\n" for each in odd) + history.read_text()[:-9])

    assert report(tmp_path)[0] == 0
    assert "ends in the middle of a line" in page_of(tmp_path)
    assert "left out of the picture: 2" in page_of(tmp_path)
    assert "pause of A, from 2.000 s to 5.000 s" in page_of(tmp_path)


def test_a_scenario_that_cannot_be_drawn_costs_only_its_picture(report, tmp_path, monkeypatch):
    monkeypatch.setattr(scenario, "lay_out", lambda *_: 1 / 0)

    assert report(run_of(tmp_path, failover(lost=True)))[0] == 1
    assert "could not be drawn" in page_of(tmp_path)
    assert "1 message was lost" in page_of(tmp_path)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda run: run.update(format=2), "has format 2; this onemaster reads format 1"),
        (lambda run: run.update(scenarios={}), "scenarios: must be a list"),
        (lambda run: run["scenarios"][0].pop("name"), "item 1: name: is missing"),
        (lambda run: run["scenarios"][0].update(verdict="ok"), "item 1: verdict: there is no 'ok'"),
        (
            lambda run: run["scenarios"][0].update(verdict="pass"),
            "has findings, so its verdict cannot be pass",
        ),
        (lambda run: run["scenarios"][0].update(expected="no"), "expected: must be true or false"),
        (lambda run: run["scenarios"][0].update(seconds=float("nan")), "seconds: must be a number"),
        (lambda run: run["scenarios"][0].update(history="../other.jsonl"), "below the run folder"),
        (lambda run: run["scenarios"][0].update(history="/other.jsonl"), "below the run folder"),
        (lambda run: run["scenarios"][0]["findings"][0].update(span=[1]), "finding 1: span must be"),
        (lambda run: run["scenarios"][0]["findings"][0].update(witness=[{}]), "witness 1: ts: is missing"),
    ],
)
def test_a_wrong_field_is_refused_by_name(report, tmp_path, change, words):
    edit(run_of(tmp_path, failover(two_masters=True)), change)

    code, output = report(tmp_path)

    assert code == 2
    assert str(tmp_path / "results.json") in output
    assert words in output


@pytest.mark.parametrize("content", [b"", b'{"format": 1, "bro', b"[]", b"\xff\x00\x01", b"[" * 100_000])
def test_a_file_that_is_not_results_is_refused(report, tmp_path, content):
    (tmp_path / "results.json").write_bytes(content)

    code, output = report(tmp_path)

    assert (code, output.count("\n")) == (2, 1)
    assert "results.json" in output


def test_the_folder_above_a_run_is_refused_with_a_hint(report, tmp_path):
    run_of(tmp_path / "first", failover())

    code, output = report(tmp_path)

    assert code == 2
    assert f"Did you mean {tmp_path / 'first'}?" in output


def test_links_lead_neither_reading_nor_writing_out_of_the_folder(report, tmp_path):
    folder = store_run(tmp_path / "run", *(add_scenario(tmp_path / "run", failover()) for _ in range(2)))
    outside = tmp_path / "private"
    outside.write_text(private := json.dumps({"ts": ORIGIN, "event": "node_start", "node": "PRIVATE"}) + "\n")
    first, second = sorted(folder.rglob("*.jsonl"))
    first.unlink()
    os.mkfifo(second.with_name("B.log"))
    for link in first, second.with_name("A.log"), folder / "report.html", folder / "summary.md":
        link.symlink_to(outside)

    assert report(folder)[0] == 0
    assert outside.read_text() == private
    assert "PRIVATE" not in page_of(folder)
    assert "does not hold its history" in page_of(folder)


def test_out_leaves_the_run_folder_alone_and_links_back(report, tmp_path):
    folder = run_of(tmp_path / "a run", failover())

    report(folder, "--out", tmp_path / "pages")

    assert not (folder / "report.html").exists()
    assert 'href="./../a%20run/lease-db/LEASE-2-0/history.jsonl"' in page_of(tmp_path / "pages")
    assert report(folder, "--out", folder / "results.json")[0] == 2


def test_markup_stays_text_in_the_summary_and_on_the_terminal(report, tmp_path):
    markup = "<b>x</b> | *a* _b_ [c](d) `e` ``` &amp; ~~f~~ \x1b[31m[red]\n# g"
    result = add_scenario(tmp_path, failover(lost=True, dest=markup), name=markup, requirement=markup)
    result.reason = result.title = markup
    _, output = report(store_run(tmp_path, result, mutant=markup))

    html = (
        MarkdownIt("commonmark")
        .enable(["table", "strikethrough"])
        .render((tmp_path / "summary.md").read_text())
    )
    assert not re.findall(r"<(?!/|(?:h2|h3|p|strong|pre|code|table|thead|tbody|tr|th|td)\b)", html)
    assert html.count("<td>") == 2
    assert (
        html.count(r"&lt;b&gt;x&lt;/b&gt; | *a* _b_ [c](d) `e` ``` &amp;amp; ~~f~~ \x1b[31m[red]\n# g") == 8
    )
    assert r"\x1b[31m[red]\n# g" in output
    assert "\x1b" not in output


def test_a_longer_history_and_log_make_no_larger_page(report, tmp_path):
    def size(receipts):
        sends = (
            {"ts": at(10 * n / receipts), "event": "send_ok", "id": f"n{n}", "dest": "/queue/q", "node": "A"}
            for n in range(receipts)
        )
        folder = run_of(tmp_path / str(receipts), failover(), logs={"A": "a line\n" * receipts})
        with next(folder.rglob("*.jsonl")).open("a") as history:
            history.writelines(json.dumps(each) + "\n" for each in sends)
        report(folder)
        assert f"{receipts + 1:,} confirmed" in page_of(folder)
        return len(page_of(folder))

    assert size(50_000) < 1.05 * size(5000)


def test_when_the_page_is_full_failures_keep_their_pictures(report, tmp_path, monkeypatch):
    monkeypatch.setattr(pages, "DETAIL_BYTES", 12_000)
    passes = [add_scenario(tmp_path, failover(), name=f"test_{n}") for n in range(5)]
    report(store_run(tmp_path, *passes, add_scenario(tmp_path, failover(two_masters=True), name="test_z")))

    assert "two masters for about" in page_of(tmp_path)
    assert "Not drawn, to keep this page small" in page_of(tmp_path)
    assert page_of(tmp_path).count('<details class="scenario"') == 6


def test_an_audits_summary_of_the_wrong_shape_is_refused_by_name(report, tmp_path):
    summary = {
        "format": 1,
        "verdict": "pass",
        "events": 1,
        "counts": {},
        "buckets": [{"ts": "noon", "counts": {}}],
    }
    (tmp_path / "summary.json").write_text(json.dumps(summary))

    code, output = report(tmp_path)

    assert code == 2
    assert "summary.json: buckets, item 1: ts: must be epoch microseconds" in output
