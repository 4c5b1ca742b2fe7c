import json

import pytest

from onemaster.cli.explore import _generator
from onemaster.core.options import Given
from onemaster.fixtures.catalog.variant import Variant
from onemaster.fixtures.schedules.schedule import read_schedule
from support.suite_runs import CHECKOUT, SUITES, onemaster, run_pytest

STORED = CHECKOUT / "tests/stored/schedules"


@pytest.mark.cluster
@pytest.mark.exhaustive
def test_exploring_finds_a_planted_bug_and_its_shrunk_schedule_replays(tmp_path):
    mutant = "--mutant=acks-not-stored"
    explored = onemaster("explore", mutant, "--fault-seed=1", "-n2", "--run-dir=out", "--json", cwd=tmp_path)
    assert explored.returncode == 1, explored.stderr
    (failure,) = json.loads(explored.stdout)["failures"]
    assert (failure["check"], failure["faults"], failure["runs"]) == ("no_duplicates", 1, 5)

    report = (tmp_path / json.loads(explored.stdout)["findings"][0]["report"]).read_text()
    for part in ("mutant acks-not-stored", "[[fault]]", "confirmed the ack of", "## Log of broker-", mutant):
        assert part in report

    replayed = onemaster("replay", failure["schedule"], mutant, "--repeat=2", "--json", cwd=tmp_path)
    assert (replayed.returncode, json.loads(replayed.stdout)["checks"][0]) == (1, "no_duplicates")


@pytest.mark.cluster
def test_without_shrinking_every_failing_schedule_is_saved_as_it_was_drawn(tmp_path):
    words = ["--mutant=acks-not-stored", "--fault-seed=1", "--no-shrink", "-n2", "--run-dir=out", "--json"]
    explored = onemaster("explore", *words, cwd=tmp_path)
    assert explored.returncode == 1, explored.stderr
    summary = json.loads(explored.stdout)

    drawn = {read_schedule(path).faults for path in tmp_path.glob("out/*-explore/schedules/*")}
    saved = {read_schedule(tmp_path / each["schedule"]).faults for each in summary["failures"]}
    assert saved <= drawn
    assert (len(drawn), len(saved)) == (summary["schedules"], summary["failed"])
    assert {each["runs"] for each in summary["failures"]} == {0}
    assert not list(tmp_path.glob("out/*-shrink"))
    grouped = [path for finding in summary["findings"] for path in finding["schedules"]]
    assert sorted(grouped) == sorted(each["schedule"] for each in summary["failures"])
    assert len(list(tmp_path.glob("out/*.md"))) == len(summary["findings"])


@pytest.mark.exhaustive
@pytest.mark.cluster
def test_the_stored_schedules_of_format_1_pass_as_regression_tests(tmp_path):
    run = run_pytest(SUITES, tmp_path, f"--schedules={STORED}")
    assert run.code == 0, run.output
    verdicts = {each["name"]: each["verdict"] for each in run.results["scenarios"]}
    assert verdicts == {f"test_schedule[{file.stem}]": "pass" for file in STORED.iterdir()}


@pytest.mark.cluster
def test_a_schedule_whose_faults_all_miss_is_inconclusive(tmp_path):
    text = 'topology="shared-file"\n[[fault]]\nkind="client-cut"\ntarget="slave"\nat=0\nlasts=1\n'
    (tmp_path / "idle.toml").write_text(text)
    replayed = onemaster("replay", "idle.toml", cwd=tmp_path)
    assert replayed.returncode == 3
    assert "no fault of the schedule found its target" in replayed.stdout


@pytest.mark.cluster
@pytest.mark.parametrize(("options", "code"), [([], 3), (["--allow-skipped-faults"], 0)])
def test_a_skipped_fault_is_no_pass_unless_it_is_allowed(tmp_path, options, code):
    schedule = STORED.parent / "false-greens/second-fault-skipped.toml"
    replayed = onemaster("replay", schedule, "--run-dir=out", *options, cwd=tmp_path)
    assert replayed.returncode == code, replayed.stdout
    assert ("the fault kill was skipped: another fault has the process" in replayed.stdout) == bool(code)
    assert onemaster("check", tmp_path / "out").returncode == code


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["explore", "--mutant=gremlin"], "Choose from: unfenced-row-lock"),
        (["explore", "--time-limit=0"], "above 0"),
        (["explore", "-n0"], "from 1 to 64"),
        (["explore", "--from=absent.toml"], "No such file"),
        (["explore", f"--from={STORED}/paused-master.toml", "--topology=shared-file"], "is a schedule of"),
        (["replay", "absent.toml"], "No such file"),
        (["replay", "placing.toml"], "placing.toml: [settings]: 'dataDirectory' is the harness's to set"),
    ],
)
def test_bad_input_is_refused(tmp_path, words, complaint):
    (tmp_path / "placing.toml").write_text(
        (STORED / "paused-master.toml").read_text() + '[settings]\ndataDirectory="x"'
    )
    refused = onemaster(*words, cwd=tmp_path)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert complaint in refused.stderr


@pytest.mark.parametrize(("broker", "drawn"), [("reference", True), ("artemis", False)])
def test_a_keep_alive_period_is_drawn_only_for_a_broker_that_has_one(broker, drawn):
    variant = Variant(Given({"--broker": [broker]}))
    generator, _ = _generator("shared-file", False, variant)
    assert any(generator.draw(32, number).settings for number in range(20)) == drawn
