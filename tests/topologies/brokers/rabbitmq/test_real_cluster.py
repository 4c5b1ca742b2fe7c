import itertools
import json
import subprocess

import pytest

from onemaster.core.waiting import poll, wait_for
from onemaster.topologies.system.network.private_network import why_no_namespaces
from support.process_table import descendants, is_alive
from support.suite_runs import SUITES, environment, pytest_command, run_pytest, write_scenarios

pytestmark = pytest.mark.rabbitmq

FROZEN = """
    import pathlib, time

    @requirement("REPL-3")
    def test_it(cluster, traffic):
        first, second, third = cluster.nodes
        with cluster.partitioned([first], [second]), third.paused():
            pathlib.Path("ready").touch()
            time.sleep(600)
"""

DELIVERED_ON_BOTH_SIDES = """
    @requirement("REPL-3")
    def test_it(cluster, traffic):
        first, second, third = cluster.nodes
        traffic.client(first, "contested").send(5)
        with cluster.partitioned([first, second], [third]):
            cluster.await_master(among=[third])
            for node in (third, first):
                traffic.client(node, "contested").consume(5)
        traffic.drain().assert_holds(no_duplicates)
"""

HASTY = """
    @requirement("REPL-1")
    def test_it(cluster, traffic):
        cluster.fail_over(cluster.nodes[0])
        traffic.drain().assert_holds(no_loss)
"""


@pytest.fixture(autouse=True)
def _namespaces():
    if obstacle := why_no_namespaces():
        pytest.skip(obstacle)


def test_nothing_outlives_a_killed_run(tmp_path):
    command = pytest_command(write_scenarios(tmp_path, FROZEN), tmp_path / "run", "--broker=rabbitmq", "-n0")
    with subprocess.Popen(command, cwd=tmp_path, env=environment(), stdout=subprocess.DEVNULL) as run:
        try:
            wait_for("the faults", lambda: (tmp_path / "ready").exists() or run.poll() is not None, 600)
            started = descendants(run.pid)
        finally:
            run.kill()
    programs = [line.partition(" ")[0].rpartition("/")[2] for line in started.values()]
    assert (programs.count("beam.smp"), programs.count("epmd")) == (3, 3), started
    poll(lambda: not any(map(is_alive, started)), 60)
    assert {pid: line for pid, line in started.items() if is_alive(pid)} == {}


@pytest.mark.exhaustive
def test_the_answer_to_a_users_files_names_what_to_change(tmp_path):
    (tmp_path / "rabbitmq.conf").write_text("cluster_partition_handling = autoheal")
    (tmp_path / "definitions.json").write_text('{"policies": [{"definition": {"ha-mode": "all"}}]}')
    files = ["--broker-config=rabbitmq.conf", "--broker-config=definitions.json"]
    run = run_pytest(SUITES, tmp_path, "--broker=rabbitmq", "--requirement=REPL-3", *files)
    assert "withholds_receipts" in {each["check"] for each in run.scenario()["findings"]}, run.output
    page = (run.folder / "report.html").read_text()
    for words in ("definitions.json: not safe", "set it to pause_minority", "reaches no one"):
        assert words in page


@pytest.mark.exhaustive
def test_a_split_mirrored_queue_delivers_as_new_what_its_other_half_has_delivered(tmp_path):
    unsafe = ["--broker-set=queue=mirrored", "--broker-set=cluster_partition_handling=autoheal"]
    scenarios = write_scenarios(tmp_path, DELIVERED_ON_BOTH_SIDES)
    run = run_pytest(scenarios, tmp_path, "--broker=rabbitmq", "-n0", *unsafe)
    messages = [each["message"] for each in run.scenario()["findings"] if each["check"] == "no_duplicates"]
    assert "not marked as redelivered" in " ".join(messages), run.output


def test_the_ordinary_load_has_its_queues_before_a_scenario_begins(tmp_path):
    run = run_pytest(write_scenarios(tmp_path, HASTY), tmp_path, "--broker=rabbitmq", "-n0")
    (history,) = run.folder.rglob("history.jsonl")
    events = [json.loads(line) for line in history.read_text().splitlines()]
    before = itertools.takewhile(lambda event: event["event"] != "fault", events)
    served = {event["dest"].rpartition(".")[2] for event in before if event["event"] == "send_ok"}
    assert served >= {"orders", "probes", "kept", "in-order"}
    assert run.code == 0, run.output
