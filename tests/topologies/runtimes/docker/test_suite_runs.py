"""The suite in containers, run as a user would."""

import json
import os
import socket
import subprocess

import pytest

from onemaster.topologies.runtimes.docker.engine.connection import client
from onemaster.topologies.runtimes.docker.engine.ownership import OWNER_LABEL, is_gone
from support.suite_runs import SUITES, environment, onemaster, pytest_command, run_pytest, write_scenarios

SHAPED = """
@requirement("LEASE-1")
def test_shaped_links(cluster, traffic):
    master = cluster.await_master()
    for shaped in (master.store_link.throttled(200_000), master.client_link.sliced(50)):
        with shaped:
            traffic.await_receipts(10)
    with master.client_link.resetting():
        cluster.watch(cluster.timings.lock_cycle)
    traffic.await_receipts(10)
    traffic.drain().assert_holds(no_loss, intact)
"""


def test_a_scenario_can_shape_its_links(tmp_path):
    run = run_pytest(write_scenarios(tmp_path, SHAPED), tmp_path, "--runtime=docker", "-n0")
    assert (run.code, run.results["runtime"]) == (0, "docker"), run.output
    events = map(json.loads, (run.folder / run.scenario()["history"]).read_text().splitlines())
    faults = [event["fault"] for event in events if event.get("event") == "fault"]
    assert faults == ["store-link throttle", "client-link slicing", "client-link reset"]
    owners = [
        each.labels[OWNER_LABEL]
        for each in client().containers.list(True, filters={"label": OWNER_LABEL}, ignore_removed=True)
    ]
    assert not any(map(is_gone, owners))


@pytest.mark.parametrize(
    ("host", "advice"),
    [
        ("unix://{}/none", "start Docker"),
        ("unix://{}/dead", "none answers"),
        ("tcp://127.0.0.1:1", "unset it"),
    ],
)
def test_a_missing_engine_is_explained(tmp_path, monkeypatch, host, advice):
    monkeypatch.chdir(tmp_path)
    with socket.socket(socket.AF_UNIX) as dead:
        dead.bind("dead")
    monkeypatch.setenv("DOCKER_HOST", host.format(tmp_path))
    run = run_pytest(SUITES, tmp_path, "--runtime=docker")
    assert (run.code, advice in run.output, "Traceback" in run.output) == (4, True, False), run.output
    assert advice in onemaster("doctor").stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace needs root")
def test_an_engine_in_another_network_namespace_is_refused(tmp_path):
    command = pytest_command(SUITES, tmp_path / "run", "--runtime=docker", "--topology=shared-file")
    done = subprocess.run(["unshare", "--net", *command], capture_output=True, text=True, env=environment())
    assert (done.returncode, "another network namespace" in done.stderr) == (4, True), done.stderr


def test_postgresql_restarts_and_fails_over_to_its_replica(tmp_path):
    options = "--runtime=docker --database=postgresql --requirement=DB-1,DB-5,LEASE-6 --time-scale=2 -n0"
    run = run_pytest(SUITES, tmp_path, *options.split())
    assert (run.code, run.results["database"]) == (0, "postgresql"), run.output
    assert {each["verdict"] for each in run.results["scenarios"]} == {"pass"}
    assert any("selected new timeline" in log.read_text() for log in run.folder.rglob("replica.log"))
    assert any("not properly shut down" in log.read_text() for log in run.folder.rglob("database.log"))
