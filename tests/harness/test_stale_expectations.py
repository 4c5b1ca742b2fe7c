"""An expectation that can cover no scenario is refused."""

import pytest

from support.suite_runs import CHECKOUT, SUITES, run_pytest, write_scenarios

MISSPELT = CHECKOUT / "tests/stored/false-greens/misspelt-scenario.toml"
OWN = """
    @requirement("ROLE-2")
    @pytest.mark.parametrize("way", ["one", "other"])
    def test_own(cluster, way): ...
"""


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_misspelt_scenario_gets_one_message_and_leaves_the_folder_free(tmp_path, workers):
    run = run_pytest(SUITES, tmp_path, "--topology=shared-file", workers, f"--expectations={MISSPELT}")
    assert run.code == pytest.ExitCode.USAGE_ERROR, run.output
    assert run.output.count("has no scenario 'test_slave_serves_no_clients'. Did you mean test_") == 1
    assert "Traceback" not in run.output
    assert not list(run.folder.iterdir())


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ('requirement="ROLE-2"\nscenario="test_own[other]"', None),
        ('requirement=["FAIL-1", "ROLE-2"]\nscenario="test_own"', None),
        ('requirement="ROLE-2"\nscenario="test_own[otter]"', "Did you mean test_own[other]?"),
        ('requirement="FAIL-1"\nscenario="test_own"', "FAIL-1 on shared-file has no scenario"),
        ('requirement="LEASE-2"', "LEASE-2 does not apply to shared-file"),
    ],
)
def test_entries_are_held_against_every_scenario_of_a_file(tmp_path, entry, complaint):
    rest = 'topology="shared-file"\ncheck="no_loss"\nwhen="sometimes"\nreason="r"'
    (tmp_path / "known.toml").write_text(f"[[expect]]\n{entry}\n{rest}")
    only_one = f"{write_scenarios(tmp_path, OWN)}::test_own[shared-file-one]"
    run = run_pytest(only_one, tmp_path, "--topology=shared-file", "--expectations=known.toml", "--co")
    assert run.code == (4 if complaint else 0), run.output
    assert (complaint or "") in run.output


@pytest.mark.parametrize(
    "file",
    [*CHECKOUT.glob("topologies/**/*expectations.toml"), *CHECKOUT.glob("examples/*/expectations.toml")],
)
def test_the_lists_that_are_shipped_are_not_stale(tmp_path, file):
    run = run_pytest(SUITES, tmp_path, "--topology=all", "--runtime=local", f"--expectations={file}", "--co")
    assert run.code == 0, run.output
