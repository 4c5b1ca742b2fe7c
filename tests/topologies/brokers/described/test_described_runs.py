"""The suite, on the reference broker as a driver file describes it."""

import os
import sys
from pathlib import Path

import pytest

from support.driver_files import STORED, write_small
from support.suite_runs import SUITES, run_pytest


@pytest.fixture(autouse=True)
def _this_python_first(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def run(work, *options, driver=STORED):
    return run_pytest(SUITES, work, f"--broker={driver}", *options)


@pytest.mark.cluster
def test_every_local_topology_fails_over_and_an_unsupported_requirement_skips(tmp_path):
    topologies = ["lease-db", "db-lock", "shared-file", "pure-master-slave"]
    done = run(tmp_path, f"--topology={','.join(topologies)}", "--requirement=MSG-4,FILE-2", "-n2")
    assert done.code == 0, done.output
    passed = [each["topology"] for each in done.results["scenarios"] if each["verdict"] == "pass"]
    assert sorted(passed) == sorted(topologies)
    skipped = done.scenario("locks_that_do_not_exclude")
    assert (skipped["verdict"], skipped["reason"]) == (
        "skipped",
        "a hazard, and this file lists no expectations",
    )


@pytest.mark.exhaustive
@pytest.mark.cluster
def test_a_planted_bug_is_caught(tmp_path):
    done = run(
        tmp_path, "--topology=shared-file", "--requirement=MSG-2", "--broker-set=mutant=acks-not-stored"
    )
    assert done.code == 1, done.output
    assert "acks-not-stored is a planted bug" in done.output
    assert "no_duplicates" in [each["check"] for each in done.scenario()["findings"]]


@pytest.mark.cluster
def test_a_scenario_that_is_newer_than_the_file_skips_for_want_of_its_setting(tmp_path):
    done = run(tmp_path, "--topology=shared-file", "--requirement=FILE-6")
    assert done.scenario()["verdict"] == "skipped", done.output
    assert "needs to set failIfLocked" in done.scenario()["reason"]


@pytest.mark.cluster
def test_a_setting_that_the_file_lacks_makes_the_scenario_inconclusive(tmp_path):
    lacking = STORED.read_text().replace("waitForSlave = false\n", "")
    (driver := tmp_path / "lacking.toml").write_text(lacking)
    done = run(
        tmp_path, "--topology=pure-master-slave", "--requirement=PURE-3", "--time-scale=0.2", driver=driver
    )
    assert done.scenario()["verdict"] == "inconclusive"
    assert "the scenario sets waitForSlave" in done.output


@pytest.mark.parametrize(
    ("changes", "option", "message"),
    [
        ({}, "--topology=lease-db", "lease-db is not described in"),
        ({}, "--broker-set=useLock=false", "--broker-set: 'useLock' is not a setting"),
        ({"unsupported": {"MSG-55": "x"}}, "-q", "unsupported.MSG-55: is no requirement or family"),
        (
            {"command": ["absent-broker", "{{ client.port }}{{ data_folder }}"]},
            "-q",
            "there is no absent-broker",
        ),
    ],
)
def test_a_mistake_is_refused_before_anything_starts(tmp_path, changes, option, message):
    done = run(tmp_path, "--topology=shared-file", option, driver=write_small(tmp_path, **changes))
    assert (done.code, message in done.output) == (4, True), done.output
    assert not list(done.folder.rglob("history.jsonl"))
