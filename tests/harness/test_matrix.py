import pytest

from onemaster.fixtures.running.matrix import Quarry, tally
from onemaster.reports.results import ScenarioResult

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
