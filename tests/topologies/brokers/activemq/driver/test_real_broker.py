"""The suite against a real ActiveMQ: it must find the known failures, and stay quiet otherwise."""

import json
import socket
from itertools import takewhile

import pytest

from support.activemq_files import DATA_SOURCE, write_config
from support.suite_runs import SUITES, run_pytest, write_scenarios

pytestmark = pytest.mark.usefixtures("activemq")


def checks(scenario):
    return {finding["check"] for finding in scenario["findings"]}


def test_a_clean_failover_passes(tmp_path):
    run = run_pytest(SUITES, tmp_path, "--broker=activemq", "--requirement=FAIL-1,ROLE-3")
    assert run.code == 0, run.output
    assert [each["verdict"] for each in run.results["scenarios"]] == ["pass", "pass"]
    assert run.results["broker"] == "activemq"
    assert run.results["broker_version"][0] in "56"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("--topology=db-lock --requirement=DB-1 --broker-set=lockKeepAlivePeriod=30000", "row lock"),
        (
            "--topology=shared-file --requirement=FILE-1 -k replaced --broker-set=lockKeepAlivePeriod=0",
            "KeepAlivePeriod=0",
        ),
    ],
)
def test_an_unsafe_setting_gives_two_masters_and_is_named(tmp_path, options, named):
    run = run_pytest(SUITES, tmp_path, "--broker=activemq", *options.split())
    assert run.code == 1, run.output
    assert all("single_master" in checks(each) for each in run.results["scenarios"])
    assert any(named in line for line in run.output.splitlines() if "Setting:" in line)
    assert named in (run.folder / "report.html").read_text()


@pytest.mark.database
def test_a_restart_of_postgresql_gives_the_row_lock_two_masters(tmp_path):
    options = (
        "--topology=db-lock --requirement=DB-1 --database=postgresql --broker-set=lockKeepAlivePeriod=30000"
    )
    run = run_pytest(SUITES, tmp_path, "--broker=activemq", *options.split(), "-n0")
    assert "single_master" in checks(run.scenario()), run.output
    assert "PostgreSQL" in next(run.folder.rglob("database.log")).read_text()


@pytest.mark.exhaustive
def test_a_paused_master_confirms_after_its_lease(tmp_path):
    run = run_pytest(SUITES, tmp_path, "--broker=activemq", "--topology=lease-db", "--requirement=LEASE-2")
    assert "single_master" in checks(run.scenario()), run.output


@pytest.mark.exhaustive
def test_a_schedule_opens_that_window_too(tmp_path):
    """Neither the scheduler's file lock nor the successor's rows may hide it.

    The waiting sends then race the broker's own renewal, so the verdict of one pause is not asserted.
    """
    pause = 'topology="lease-db"\n[[fault]]\nkind="pause"\nat=0\nlasts=15\n'
    (schedule := tmp_path / "pause.toml").write_text(pause)
    run = run_pytest(SUITES, tmp_path, "--broker=activemq", f"--schedules={schedule}")
    (history,) = run.folder.rglob("history.jsonl")
    events = map(json.loads, history.read_text().splitlines())
    asleep = takewhile(lambda event: event["event"] != "heal", events)
    steps = ((event["event"], event.get("client"), event.get("node")) for event in asleep)
    assert ("ack_ok", "sweeper", "broker-2") in steps, run.output
    assert ("send", "pinned", "broker-1") in steps, "no send was left waiting after the sweep"


@pytest.mark.parametrize(("period", "code"), [(0, 1), (1000, 0)], ids=["unsafe", "mended"])
def test_a_users_file_is_judged_and_nothing_that_it_names_is_touched(tmp_path, period, code):
    (store := tmp_path / "production").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        file = write_config(
            tmp_path,
            f'<kahaDB directory="{store}" lockKeepAlivePeriod="{period}">'
            '<locker><shared-file-locker lockAcquireSleepInterval="1000"/></locker></kahaDB>',
            broker=f'brokerName="amq" dataDirectory="{store}" schedulerDirectory="{store}"',
            inside=f'<networkConnectors><networkConnector uri="static:(tcp://{address})"/></networkConnectors>',
            beside=DATA_SOURCE.format(f"jdbc:mysql://{address}/amq")
            + f'<import resource="http://{address}/x"/>',
        )
        run = run_pytest(SUITES, tmp_path, f"--broker-config={file}", "--requirement=FILE-1", "-k", "deleted")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert run.code == code, run.output
    assert ("single_master" in checks(run.scenario())) == bool(code)
    assert "ignored: networkConnectors" in run.output
    assert f"--broker-config={file}" in run.scenario()["rerun"]
    assert list(store.iterdir()) == []


def test_a_node_listens_only_on_loopback(tmp_path):
    scenarios = write_scenarios(
        tmp_path,
        """
        import os, pathlib

        @requirement("ROLE-2")
        def test_ports(cluster, traffic):
            cluster.await_master()
            children = [
                pid for task in pathlib.Path("/proc/self/task").iterdir() if (task / "children").exists()
                for pid in (task / "children").read_text().split()
            ]
            sockets = {os.path.realpath(fd).rpartition("[")[2][:-1] for pid in children
                       for fd in pathlib.Path(f"/proc/{pid}/fd").iterdir()}
            rows = [row.split() for table in ("tcp", "tcp6")
                    for row in pathlib.Path("/proc/net", table).read_text().splitlines()[1:]]
            hosts = [row[1].partition(":")[0] for row in rows if row[3] == "0A" and row[9] in sockets]
            pathlib.Path("hosts").write_text(" ".join(hosts))
            traffic.drain().assert_holds(single_master)
        """,
    )
    run = run_pytest(scenarios, tmp_path, "--broker=activemq", "--topology=shared-file", "-n0")
    assert run.code == 0, run.output
    # The master's STOMP port, each node's JMX port, and the harness's own JVM.
    assert (tmp_path / "hosts").read_text().split() == ["0100007F"] * 4
