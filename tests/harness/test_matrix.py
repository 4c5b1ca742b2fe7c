import json

import pytest

from onemaster.cli import mutants
from onemaster.cli.main import main
from onemaster.fixtures.running.matrix import Quarry, tally
from onemaster.reports.results import ScenarioResult
from onemaster.topologies.docker import runtime

QUARRY = Quarry("bug", "lease-db", "MSG-3", "no_loss")


def scenario(repetition, verdict, *checks, reason=None):
    findings = [{"check": name} for name in checks]
    return ScenarioResult(
        "test", "MSG-3", "lease-db", verdict, findings=findings, repetition=repetition, reason=reason
    )


def test_any_scenario_of_the_requirement_may_make_the_catch():
    result = tally(QUARRY, 1, [scenario(1, "pass"), scenario(1, "fail", "intact", "no_loss")])
    assert (result.runs, result.caught, result.reason) == (1, 1, None)


@pytest.mark.parametrize(
    ("second", "reason"),
    [
        ([scenario(2, "pass")], "pass"),
        ([scenario(2, "inconclusive")], "inconclusive"),
        ([scenario(2, "fail", "intact")], "intact"),
        ([], "the run left no result"),
    ],
)
def test_anything_but_the_named_check_is_a_miss(second, reason):
    result = tally(QUARRY, 2, [scenario(1, "fail", "no_loss"), *second])
    assert (result.runs, result.caught, result.reason) == (2, 1, reason)


def test_a_skipped_mutant_was_not_run():
    result = tally(QUARRY, 5, [scenario(1, "skipped", reason="needs FUSE")])
    assert (result.runs, result.reason) == (0, "needs FUSE")


@pytest.mark.parametrize(("names", "code"), [([], 0), (["locks-only-the-lock-file"], 3)])
def test_with_no_engine_the_nfs_mutant_is_named_as_not_run(monkeypatch, capsys, tmp_path, names, code):
    on_nfs = {name: each for name, each in mutants.MUTANTS.items() if each.topology == "shared-nfs"}
    monkeypatch.setattr(mutants, "MUTANTS", on_nfs)
    monkeypatch.setattr(runtime, "why_no_engine", lambda: "needs a Docker engine")

    assert main(["mutants", *names, "--json", f"--run-dir={tmp_path}"]) == code

    (only,) = json.loads(capsys.readouterr().out)["mutants"]
    assert (only["runs"], only["reason"]) == (0, "shared-nfs needs a Docker engine")
