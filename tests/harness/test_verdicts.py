"""Real scenarios, on real brokers, that end in each of the ways that a scenario can."""

import json
import shlex
import subprocess
from dataclasses import replace

import pytest

from onemaster.fixtures.running.outcome import settle
from onemaster.reports.expectations import Expectation
from onemaster.reports.judge import judge
from onemaster.reports.results import ScenarioResult
from support.audit_histories import story
from support.suite_runs import CHECKOUT, SUITES, environment, onemaster, run_pytest, write_scenarios

SCENARIOS = """
@requirement("FAIL-1")
def test_sound(cluster, traffic):
    old = cluster.await_master()
    old.kill()
    cluster.await_master(other_than=old)
    traffic.drain().assert_holds(takes_over, no_loss)

@requirement("FAIL-1")
def test_claimless(cluster, traffic):
    cluster.await_master()

@requirement("FAIL-1")
def test_vacuous(cluster, traffic):
    cluster.await_master()
    traffic.drain().assert_holds(atomic_transactions)

@requirement("FAIL-1")
def test_misaimed(cluster, traffic):
    (slave,) = cluster.others(cluster.await_master())
    slave.kill()
    cluster.await_master(other_than=slave)
    traffic.drain().assert_holds(takes_over)

@requirement("FAIL-1")
def test_buggy(cluster, traffic):
    cluster.await_master()
    1 / 0

@requirement("FAIL-1")
def test_dead_worker(cluster, traffic):
    cluster.await_master()
    traffic._workers[0].step = lambda: 1 / 0
    traffic._workers[0]._thread.join(30)
    traffic.drain().assert_holds(no_loss)

@requirement("FAIL-1")
def test_heirless(cluster, traffic):
    old = cluster.await_master()
    (slave,) = cluster.others(old)
    with slave.paused():
        old.kill()
        cluster.await_master(other_than=old)

@requirement("FAIL-1")
def test_false_promise(cluster, traffic):
    master = cluster.await_master()
    with master.serving_no_one(), cluster.confirming_nothing():
        traffic.await_receipts(5)
    master.await_report(slave=True)
    traffic.drain().assert_holds()

@requirement("FAIL-1")
def test_overstayer(cluster, traffic):
    cluster.await_master().await_exit()
    traffic.drain().assert_holds()

@requirement("FAIL-1")
def test_deposed(cluster, traffic):
    old = cluster.await_master()
    with old.keeping_role():
        old.kill()
    traffic.drain().assert_holds()

@requirement("FAIL-1")
def test_quitter(cluster, traffic):
    import pytest
    old = cluster.await_master()
    with old.keeping_role():
        old.kill()
    pytest.skip("too late")

@requirement("FAIL-1")
def test_stranger(cluster, traffic):
    import stomp
    outsider = stomp.Connection12([cluster.await_master().door.address])
    outsider.connect(wait=True)
    outsider.send("/queue/ActiveMQ.DLQ", "from nowhere", persistent="true")
    outsider.disconnect(receipt="sent")
    traffic.drain().assert_holds()

@requirement("MSG-8")
def test_resend(cluster, traffic):
    master = cluster.await_master()
    traffic.client(master).resend(traffic.send_and_lose_the_receipt(master))
    traffic.drain().assert_holds(no_duplicates)
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    work = tmp_path_factory.mktemp("verdicts")
    return run_pytest(
        write_scenarios(work, SCENARIOS), work, "--topology=shared-file", "--fault-seed=7", "-n3"
    )


def test_results_have_the_fixed_fields(run):
    assert run.code == pytest.ExitCode.TESTS_FAILED
    assert run.results.items() >= {"format": 1, "broker": "reference", "runtime": "local", "seed": 7}.items()
    sound = run.scenario("sound")
    fixed = {
        "requirement": "FAIL-1",
        "topology": "shared-file",
        "verdict": "pass",
        "expected": False,
        "findings": [],
    }
    assert sound.items() >= fixed.items()
    assert sound["seconds"] > sound["measures"]["takeover_seconds"][0] > 0


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("claimless", "did not reach its claim"),
        ("vacuous", "nothing to examine"),
        ("misaimed", "was no longer the master"),
        ("buggy", "ZeroDivisionError"),
        ("dead_worker", "probe-broker-1 died"),
    ],
)
def test_a_scenario_that_proves_nothing_is_inconclusive_and_red(run, name, reason):
    scenario = run.scenario(name)
    assert (scenario["verdict"], scenario["red"]) == ("inconclusive", True)
    assert reason in scenario["reason"]


@pytest.mark.parametrize(
    ("name", "checks"),
    [
        ("heirless", {"takes_over"}),
        ("false_promise", {"slave_closed", "withholds_receipts", "role_reported"}),
        ("overstayer", {"exits"}),
        ("stranger", {"no_phantoms"}),
        ("deposed", {"keeps_role"}),
        ("quitter", {"keeps_role"}),
    ],
)
def test_a_broken_promise_is_a_finding_and_the_drain_still_runs(run, name, checks):
    scenario = run.scenario(name)
    assert {finding["check"] for finding in scenario["findings"]} == checks
    assert "pending" not in scenario["counts"]


def test_a_resend_after_a_lost_receipt_is_classed_resent(run):
    assert run.scenario("resend")["counts"]["resent"] == 1


def test_each_stored_history_gives_its_verdict_again(run):
    for scenario in run.results["scenarios"]:
        again = json.loads(onemaster("check", "--json", run.folder / scenario["history"]).stdout)
        assert (again["verdict"], again["counts"]) == (scenario["verdict"], scenario["counts"])


MUTANT = ["--requirement=MSG-2", "--mutant=acks-not-stored"]


def test_a_failure_tells_all_that_is_needed_and_its_command_fails_again(tmp_path):
    run = run_pytest(SUITES, tmp_path, *MUTANT)
    assert run.code == pytest.ExitCode.TESTS_FAILED
    for words in (
        "broken guarantee: Nothing is consumed again",
        "Witness:",
        "confirmed the ack of",
        "Run folder: run",
    ):
        assert words in run.output
    command = run.output.partition("Run it again: ")[2].splitlines()[0]
    again = subprocess.run(
        shlex.split(command), cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert "MSG-2 on lease-db: fail: no_duplicates" in again.stdout


@pytest.mark.parametrize(
    ("options", "check", "code", "verdict", "expected"),
    [
        (MUTANT, "no_duplicates", 0, "fail", True),
        (MUTANT, "no_loss", 1, "fail", False),
        (MUTANT[:1], "no_duplicates", 1, "pass", False),
    ],
    ids=["listed", "another check", "an always that passes"],
)
def test_expectations_change_the_exit_code_and_not_the_verdict(
    tmp_path, options, check, code, verdict, expected
):
    (tmp_path / "known.toml").write_text(
        f'[[expect]]\nrequirement="MSG-2"\ntopology="lease-db"\ncheck="{check}"\nwhen="always"\nreason="known"\n'
    )
    run = run_pytest(SUITES, tmp_path, *options, "--expectations=known.toml")
    assert (run.code, run.scenario()["verdict"], run.scenario()["expected"]) == (code, verdict, expected)


def test_an_expected_failure_says_what_else_was_left_unjudged():
    judgement = replace(judge(story("1", "send_ok ack_ok ack_ok")), doubts=["the drain did not finish"])
    result = ScenarioResult("test_it", "MSG-2", "lease-db", "inconclusive")
    settle(result, judgement, [Expectation("MSG-2", "lease-db", "no_duplicates", "always", "Known.")])
    assert (result.expected, result.reason) == (True, "Known. Not fully judged: the drain did not finish")


def test_a_users_setting_overrides_the_scenarios_and_its_password_is_stored_nowhere(tmp_path):
    options = [
        "--topology=pure-master-slave",
        "--requirement=PURE-1",
        "--broker-set=replicationTimeout=12345",
    ]
    run = run_pytest(SUITES, tmp_path, *options, "--broker-set=userName=u", '--broker-set=password=hun"ter2')
    assert run.code == 0, run.output
    stored = b"".join(path.read_bytes() for path in run.folder.rglob("*") if path.is_file())
    assert b'"replicationTimeout":"12345"' in stored
    assert b"ter2" not in stored


@pytest.mark.parametrize(("options", "verdict"), [([], "pass"), (["--mutant=unfenced-lease"], "fail")])
def test_the_scenario_in_the_docs_works_as_written(tmp_path, options, verdict):
    source = (CHECKOUT / "docs/scenarios.md").read_text().partition("```python\n")[2].partition("```")[0]
    (tmp_path / "my_scenarios.py").write_text(source)
    assert run_pytest("my_scenarios.py", tmp_path, *options).scenario()["verdict"] == verdict


def test_without_fuse_a_scenario_skips_and_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    scenario = run_pytest(SUITES, tmp_path, "--topology=shared-file", "--requirement=MSG-7").scenario()
    assert scenario["verdict"] == "skipped"
    assert "install the fuse3 package" in scenario["reason"]
