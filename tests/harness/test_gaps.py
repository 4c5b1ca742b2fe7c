"""A run that judged nothing is red, and a green one ends by saying what it did not test."""

import subprocess
import sys

import pytest

from support.suite_runs import CHECKOUT, SUITES, environment, onemaster, run_pytest, write_scenarios

FILES = "--topology=shared-file"
BRIEF = """
    @requirement("ROLE-2")
    @layout(nodes=1)
    def test_brief(cluster, traffic):
        traffic.await_receipts(5)
        traffic.drain().assert_holds(no_loss)
"""
SKIPPED = """
    @requirement("MSG-7")
    @pytest.mark.skip(reason="needs FUSE")
    def test_skipped(cluster): ...
"""
EXCUSED = """
    @requirement("FAIL-1")
    @pytest.mark.xfail
    @layout(nodes=1, started=False)
    def test_excused(cluster):
        pytest.xfail("never mind")
"""


def last_line(output):
    return output.splitlines()[-1]


def test_a_run_whose_every_scenario_skips_is_red(tmp_path):
    run = onemaster("run", FILES, "--requirement=FILE-5", cwd=tmp_path)
    assert run.returncode == 1
    assert last_line(run.stdout).startswith("Inconclusive: nothing was judged (1 skipped)")


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (SKIPPED, []),
        (SKIPPED, ["-n1"]),
        (EXCUSED, [FILES, "-n0"]),
        (BRIEF, [FILES, "-n0", "--setup-plan"]),
        ("def test_plain(): ...", [FILES, "-n0"]),
    ],
    ids=["no option of the suite", "seen only by a worker", "xfail", "only planned", "no scenario"],
)
def test_what_pytest_takes_for_success_is_red_if_nothing_was_judged(tmp_path, source, options):
    source = source.replace("MSG-7", "MSG-1")
    command = [sys.executable, "-m", "pytest", write_scenarios(tmp_path, source), *options]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.returncode == 1, done.stdout
    assert " failed" not in done.stdout


@pytest.mark.parametrize(
    ("options", "code", "beginning"),
    [
        ([], 0, "The gate is green (1 skipped, 1 pass). Broker: reference 0."),
        (
            ["--fail-on-skip", "--allow-skip=FAIL"],
            1,
            "Inconclusive: --fail-on-skip needs MSG-7 on shared-file",
        ),
        (["--fail-on-skip", "--allow-skip=msg,FAIL-1"], 0, "The gate is green"),
    ],
)
def test_the_last_line_names_the_broker_and_each_gap(tmp_path, options, code, beginning):
    scenarios = write_scenarios(tmp_path, BRIEF + SKIPPED)
    run = run_pytest(scenarios, tmp_path, FILES, "-n0", "--requirement=ROLE-2,MSG-7,FAIL-1", *options)
    again = onemaster("report", run.folder)

    assert (run.code, again.returncode) == (code, 3 * code), run.output
    assert last_line(run.output) == last_line(again.stdout)
    assert last_line(run.output).startswith(beginning)
    gaps = f"Not tested: MSG-7 on shared-file ({run.scenario('skipped')['title']}); FAIL-1"
    assert last_line(run.output).endswith(gaps)
    for name in "summary.md", "report.html":
        assert "Not tested: MSG-7" in (run.folder / name).read_text()


def test_a_schedule_that_the_topology_leaves_out_is_a_gap(tmp_path):
    for name, topology in ("files", "shared-file"), ("lease", "lease-db"):
        fault = '[[fault]]\nkind="kill"\nat=0\nlasts=0.1'
        (tmp_path / f"{name}.toml").write_text(f'topology="{topology}"\n{fault}')
    run = run_pytest(SUITES, tmp_path, FILES, "--schedules=.")
    assert last_line(run.output).endswith("Not tested: lease.toml"), run.output


def test_make_does_not_narrow_schedules_to_its_own_topology():
    command = ["make", "--dry-run", "conformance", "ARGS=--schedules=saved"]
    planned = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=True).stdout
    assert last_line(planned).split()[1:] == ["suites/", "--schedules=saved"]


def test_a_run_is_not_compared_with_itself():
    stored = CHECKOUT / "tests/stored/run-format-1"
    refused = onemaster("report", stored, stored / "results.json")
    assert (refused.returncode, "named twice" in refused.stderr) == (2, True)
