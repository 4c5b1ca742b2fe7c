"""A run on the user's own file opens with the same answer in the terminal, the summary and the page."""

import html

import pytest

from onemaster.reports.render import markdown, terminal
from onemaster.reports.render.answer import answer
from onemaster.reports.render.html.publishing import publish_run
from onemaster.reports.verdicts.results import OwnConfig, RunResults, ScenarioResult
from onemaster.reports.verdicts.stored_results import read_results

DIFF = '--- a.xml\n+++ a.xml\n@@ -1 +1 @@\n-\t<kahaDB/>\n+\t<kahaDB lockKeepAlivePeriod="2000"/>\n'
TWO_MASTERS = {"check": "single_master", "guarantee": "", "message": "Both confirmed.", "witness": []}


def scenario(requirement, verdict, **more):
    return ScenarioResult(
        "test_it", requirement, "shared-file", verdict, title=f"About {requirement}", **more
    )


def run_of(*scenarios, **config):
    own = OwnConfig(["a.xml"], ["replaced: <b>the folders</b>"], **config)
    return RunResults("activemq", "local", 1, finished=True, scenarios=list(scenarios), own_config=own)


def parts(results):
    return {part.title: " ".join(part.items) for part in answer(results).parts}


def test_each_requirement_stands_under_its_worst_scenario():
    said = parts(
        run_of(
            scenario("FAIL-1", "pass", measures={"takeover_seconds": [1.0, 2.0, 9.0]}),
            scenario("FILE-1", "pass"),
            scenario("FILE-1", "fail", red=True, findings=[TWO_MASTERS]),
            scenario("MSG-7", "pass"),
            scenario("MSG-7", "skipped", reason="needs FUSE"),
            unselected=["MSG-5"],
        )
    )
    assert said["Safe in this run"] == "About FAIL-1 (FAIL-1)"
    assert "FILE-1" in said["Not safe"]
    assert "2.0 s at the median of 3, and 9.0 s at worst" in said["The outage that clients saw"]
    for untested in ("MSG-7", "needs FUSE", "MSG-5", "Replaced: <b>the folders</b>"):
        assert untested in said["What was not tested"]


@pytest.mark.parametrize(
    ("results", "words"),
    [
        (run_of(scenario("FILE-1", "fail", red=True, findings=[TWO_MASTERS])), "not safe"),
        (run_of(scenario("FAIL-1", "pass"), scenario("FILE-1", "inconclusive", red=True)), "no answer"),
        (run_of(scenario("FAIL-1", "skipped")), "no answer"),
        (run_of(scenario("FAIL-1", "pass"), diff=DIFF), "has mistakes"),
        (run_of(scenario("FAIL-1", "pass")), "withstood every fault that was tried. Read"),
    ],
)
def test_the_headline_claims_no_more_than_was_shown(results, words):
    assert words in answer(results).headline


def test_a_stored_run_opens_with_it_everywhere(tmp_path):
    run_of(scenario("FAIL-1", "pass"), diff=DIFF).write(tmp_path)
    results = read_results(tmp_path)
    page = publish_run(results, tmp_path, tmp_path).read_text()
    assert terminal.run_lines(results, witnesses=False)[0].plain == answer(results).headline
    assert markdown.run_summary(results).startswith("## a.xml: it withstood")
    assert f"```diff\n{DIFF}```" in markdown.run_summary(results)
    assert DIFF.strip() in html.unescape(page)
    assert "<b>the folders" not in page
    assert "<kahaDB" not in page
    assert (tmp_path / "changes.diff").read_text() == DIFF


def test_what_no_setting_mends_stands_apart():
    failed = scenario("FILE-1", "fail", red=True, findings=[TWO_MASTERS])
    results = run_of(failed, inherent={"FILE-1": "It always does."})
    assert parts(results)["Not safe in this broker's safest settings either"].endswith("It always does.")
    assert "Not safe" not in parts(results)
    assert "not safe" in answer(results).headline


def test_other_runs_have_none():
    assert answer(RunResults("reference", "local", 1)) is None
