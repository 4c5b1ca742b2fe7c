import json
import re

import pytest

from onemaster.fixtures.batches.known_bugs import Proof, Side, judge_side, read_corpus
from onemaster.fixtures.catalog.requirements import REQUIREMENTS
from onemaster.reports.verdicts.results import ScenarioResult
from support.suite_runs import CHECKOUT, SUITES, onemaster

BUGS = read_corpus().bug


def side(check, *runs):
    """Each run is a verdict, or the check that failed."""
    results = [
        ScenarioResult("s", "R-1", "t", "fail", expected=True, findings=[{"check": run}], repetition=n)
        if "_" in run
        else ScenarioResult("s", "R-1", "t", run, repetition=n)
        for n, run in enumerate(runs, 1)
        if run
    ]
    return judge_side(results, len(runs), check)


@pytest.mark.parametrize(
    ("buggy", "fixed", "verdict"),
    [
        (["no_loss"], ["pass"], "pass"),
        (["pass"], ["pass"], "fail"),
        (["single_master"], ["pass"], "fail"),
        (["no_loss"], ["no_duplicates"], "fail"),
        (["inconclusive"], ["pass"], "inconclusive"),
        (["no_loss"], ["skipped"], "inconclusive"),
        (["no_loss"], [""], "inconclusive"),
        (["no_loss"] * 4 + ["pass"], ["pass"] * 5, "pass"),
        (["no_loss"] * 3 + ["pass"] * 2, ["pass"] * 5, "fail"),
        (["no_loss"] * 3 + ["pass", "inconclusive"], ["pass"] * 5, "inconclusive"),
        (["no_loss"] * 5, ["pass"] * 4 + ["no_loss"], "fail"),
    ],
)
def test_a_bug_counts_only_if_its_check_fails_and_the_fix_passes(buggy, fixed, verdict):
    assert Proof(BUGS[0], len(buggy), side("no_loss", *buggy), side(None, *fixed)).verdict == verdict


def test_what_happened_instead_is_told():
    assert side("no_loss", "no_loss", "single_master") == Side(1, 1, "failed single_master")


def test_each_bug_lies_between_its_releases_and_is_documented():
    def number(release):
        return tuple(map(int, release.split(".")))

    page = (CHECKOUT / "docs/findings.md").read_text()
    assert len({bug.id for bug in BUGS}) == len(BUGS)
    for bug in BUGS:
        assert number(bug.buggy) < number(bug.fixed_in) <= number(bug.fixed)
        assert bug.requirement in REQUIREMENTS
        assert re.search(rf"\| {bug.id} \|.*{bug.requirement}.*{bug.buggy}.*{bug.fixed}", page)


def test_no_scenario_names_a_bug_or_a_release():
    assert not [
        file for file in SUITES.glob("*.py") if re.search(r"AMQ-\d|\b[56]\.\d+\.\d", file.read_text())
    ]


def test_an_unknown_bug_is_refused(tmp_path):
    refused = onemaster("known-bugs", "AMQ-4646", cwd=tmp_path)
    assert (refused.returncode, refused.stdout, list(tmp_path.iterdir())) == (2, "", [])
    assert "Did you mean AMQ-4645?" in refused.stderr


@pytest.mark.cluster
def test_a_release_that_cannot_be_had_is_inconclusive(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("ONEMASTER_CACHE", str(tmp_path / "file/cache"))
    done = onemaster("known-bugs", "amq-7129", "--json", cwd=tmp_path)
    (bug,) = json.loads(done.stdout)["bugs"]
    assert (done.returncode, bug["id"], bug["runs"], bug["caught"], bug["clean"]) == (3, "AMQ-7129", 1, 0, 0)
    assert "cannot fill the cache" in bug["buggy_reason"]
