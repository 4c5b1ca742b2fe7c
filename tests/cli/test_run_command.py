import json

import pytest

from onemaster.fixtures.running.flags import flags
from support.suite_runs import onemaster, write_scenarios

CLAIMLESS = """
    @requirement("ROLE-2")
    @layout(nodes=1)
    def test_own(cluster): ...
"""


def test_help_shows_every_option_of_ours_on_about_a_screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    shown = onemaster("run", "--help").stdout
    assert all(flag.name in shown for flag in flags())
    assert len(shown.splitlines()) < 55


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_named_file_runs_alone_and_is_in_the_command_to_run_it_again(tmp_path, workers):
    write_scenarios(tmp_path, CLAIMLESS)
    onemaster(
        "run", "--topology", "shared-file", "test_own.py", "-n", workers, "--run-dir", "out", cwd=tmp_path
    )
    (only,) = json.loads((tmp_path / "out/results.json").read_text())["scenarios"]
    assert only["name"] == "test_own"
    assert " run test_own.py " in only["rerun"]


def test_an_options_value_is_not_taken_for_a_file(tmp_path):
    (tmp_path / "out").mkdir()
    listed = onemaster("run", "--run-dir", "out", "--requirement", "ROLE-2", "--co", "-q", cwd=tmp_path)
    assert listed.stdout.startswith("test_roles.py::")


def test_a_file_with_no_scenario_is_not_green(tmp_path):
    write_scenarios(tmp_path, "def test_plain(): ...")
    assert onemaster("run", "test_own.py", "-n0", cwd=tmp_path).returncode == 1
