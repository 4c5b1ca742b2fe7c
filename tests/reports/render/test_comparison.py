import json

import pytest

from support.report_runs import outcome, store_run

PASS, SKIP, UNSURE = outcome("pass"), outcome("skipped"), outcome("inconclusive")
LOSS, BOTH = outcome("fail", "no_loss"), outcome("fail", "no_loss", "single_master")
EXPECTED_LOSS = outcome("fail", "no_loss", expected=True, known=["no_loss", "single_master"])
STEADY = outcome("pass", name="test_steady")


@pytest.mark.parametrize(
    ("before", "after", "changes", "code"),
    [
        ([PASS], [PASS], [], 0),
        ([], [PASS], [], 0),
        ([SKIP], [SKIP], [], 0),
        ([SKIP], [], [], 0),
        ([LOSS], [PASS], ["fixed"], 0),
        ([LOSS], [LOSS], ["still_failing"], 0),
        ([BOTH], [LOSS], ["still_failing"], 0),
        ([LOSS], [PASS, LOSS], ["still_failing"], 0),
        ([EXPECTED_LOSS], [BOTH], ["still_failing"], 0),
        ([PASS], [LOSS], ["new_failure"], 1),
        ([PASS], [outcome("fail")], ["new_failure"], 1),
        ([PASS], [EXPECTED_LOSS], ["new_failure"], 1),
        ([PASS], [PASS, UNSURE, LOSS], ["new_failure"], 1),
        ([LOSS], [BOTH], ["new_failure"], 1),
        ([], [LOSS], ["new_failure"], 1),
        ([SKIP], [LOSS], ["new_failure"], 1),
        ([UNSURE], [LOSS], ["new_failure"], 1),
        ([PASS], [], ["unproven"], 3),
        ([PASS], [SKIP], ["unproven"], 3),
        ([PASS], [PASS, UNSURE], ["unproven"], 3),
        ([LOSS], [], ["unproven"], 3),
        ([LOSS], [SKIP], ["unproven"], 3),
        ([LOSS], [LOSS, UNSURE], ["unproven"], 3),
        ([UNSURE], [UNSURE], ["unproven"], 3),
        ([UNSURE], [], ["unproven"], 3),
    ],
)
def test_each_change_has_its_name_and_exit_code(report, tmp_path, before, after, changes, code):
    runs = store_run(tmp_path / "a", STEADY, *before), store_run(tmp_path / "b", STEADY, *after)

    found, output = report(*runs, "--json")

    assert (found, [each["change"] for each in json.loads(output)["changes"]]) == (code, changes)
    for name in "comparison.html", "comparison.md":
        assert ("No new failure" in (runs[1] / name).read_text()) == (code == 0)


@pytest.mark.parametrize(("scenario", "finished"), [(PASS, False), (SKIP, True)])
def test_an_unfinished_or_empty_run_is_not_green(report, tmp_path, scenario, finished):
    runs = store_run(tmp_path / "a", scenario), store_run(tmp_path / "b", scenario, finished=finished)

    assert report(*runs)[0] == 3


def test_every_later_run_is_measured_against_the_first(report, tmp_path):
    results = (
        outcome("pass", takeover=1.5),
        outcome("fail", "no_loss", takeover=2.25),
        outcome("pass", takeover=1),
    )
    runs = [store_run(tmp_path / name, result) for name, result in zip("abc", results, strict=True)]

    code, output = report(*runs)

    assert code == 1
    assert "pass 1.50 s  FAIL 2.25 s (+0.75)  pass 1.00 s (-0.50)" in output
    assert "B: FAIL-1 on lease-db, test_it (no_loss; was pass)" in output
    assert "Fixed" not in output
