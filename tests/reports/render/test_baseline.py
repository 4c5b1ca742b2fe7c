from dataclasses import replace

import pytest

from onemaster.core.errors import SetupError
from onemaster.reports.render.baseline import write_baseline
from onemaster.reports.verdicts.expectations import Expectation, compare, read_expectations
from onemaster.reports.verdicts.results import RunResults
from support.report_runs import outcome

PASS, LOSS = outcome("pass"), outcome("fail", "no_loss")
ALWAYS = Expectation("FAIL-1", "lease-db", "no_loss", "always", "ticket 12")


def written(tmp_path, scenarios, in_force=(), **fields):
    results = RunResults("reference", "local", 7, scenarios=scenarios, **{"finished": True, **fields})
    write_baseline(tmp_path / "known.toml", results, in_force)
    return read_expectations(tmp_path / "known.toml", {})


@pytest.mark.parametrize(
    ("scenarios", "when"),
    [
        ([LOSS], "sometimes"),
        ([LOSS] * 4, "sometimes"),
        ([LOSS] * 5, "always"),
        ([LOSS] * 9 + [PASS], "sometimes"),
    ],
)
def test_always_needs_five_failures_of_five(tmp_path, scenarios, when):
    assert [(each.check, each.when) for each in written(tmp_path, scenarios)] == [("no_loss", when)]


def test_it_excuses_only_the_check_and_scenario_that_failed(tmp_path):
    entries = written(tmp_path, [outcome("fail", "no_loss", name="test_it[cut]")])

    assert compare(entries, ["no_loss"]).expected_failure
    assert not compare(entries, ["no_loss", "single_master"]).expected_failure
    assert entries[0].covers("FAIL-1", "lease-db", "test_it[cut]")
    assert not entries[0].covers("FAIL-1", "lease-db", "test_it[stall]")


@pytest.mark.parametrize(
    ("scenarios", "kept"),
    [
        ([LOSS], [ALWAYS]),
        ([LOSS, PASS], [replace(ALWAYS, when="sometimes")]),
        ([PASS], []),
        ([outcome("skipped"), replace(PASS, requirement="DB-1")], [ALWAYS]),
    ],
)
def test_an_entry_in_force_stays_unless_the_run_contradicts_it(tmp_path, scenarios, kept):
    assert written(tmp_path, scenarios, [ALWAYS]) == kept


@pytest.mark.parametrize(
    ("scenarios", "fields", "why"),
    [
        ([LOSS, outcome("inconclusive")], {}, "FAIL-1 on lease-db was inconclusive"),
        ([LOSS], {"finished": False}, "did not finish"),
        ([outcome("skipped")], {}, "no scenario was judged"),
    ],
)
def test_a_run_with_gaps_gives_no_baseline(tmp_path, scenarios, fields, why):
    with pytest.raises(SetupError, match=why):
        written(tmp_path, scenarios, **fields)
    assert not list(tmp_path.iterdir())


def test_names_and_settings_stay_text(tmp_path):
    text = 'test["]\n[[expect]]\\\x7fé'

    (entry,) = written(tmp_path, [outcome("fail", "no_loss", name=text)], mutant=text)

    assert entry.scenario == text


def test_a_file_that_appeared_during_the_run_is_kept(tmp_path):
    (tmp_path / "known.toml").write_text("mine")

    with pytest.raises(SetupError, match="exists"):
        written(tmp_path, [LOSS])
    assert (tmp_path / "known.toml").read_text() == "mine"
