"""What was written against 0.1.0 still runs, and what it stored still opens.

tests/stored/ holds that release's own files, unchanged. `make compatibility` runs all of its scenarios.
"""

import json
import os
import shutil
import sys
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import onemaster.fixtures.scenario
import onemaster.reports.checks
from onemaster.cli.main import main
from onemaster.core.options import Given
from onemaster.fixtures.catalog.requirements import REQUIREMENTS
from onemaster.fixtures.running.options import RunOptions
from onemaster.fixtures.running.run import Run
from onemaster.fixtures.schedules.schedule import read_schedules
from onemaster.topologies.contracts.database import DatabaseLogin
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.databases.mysql.server import query
from support.broker_nodes import Nodes
from support.driver_files import STORED as DRIVER
from support.suite_runs import CHECKOUT, SUITES, run_pytest

STORED = CHECKOUT / "tests/stored"
RELEASE = STORED / "release-0.1.0"
LOCAL = "--topology=lease-db,db-lock,shared-file,pure-master-slave"


@pytest.fixture(autouse=True)
def _this_python_first(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def verdicts(done):
    return {(each["requirement"], each["verdict"]) for each in done.results["scenarios"]}


def planned(**options):
    return Run(
        RunOptions.read(Given({f"--{name}": [str(value)] for name, value in options.items()}), CHECKOUT)
    )


def test_every_public_name_is_still_there():
    names = json.loads((RELEASE / "public-names.json").read_text())
    for module in (onemaster.fixtures.scenario, onemaster.reports.checks):
        assert set(names[module.__name__]) <= set(module.__all__)


def test_its_scenarios_are_all_collected(tmp_path):
    listed = run_pytest(RELEASE / "suites", tmp_path, LOCAL, "--collect-only", "-q")
    assert (listed.code, listed.output.count(".py::test_")) == (0, 111)


@pytest.mark.cluster
def test_its_scenarios_and_schedules_pass_on_its_driver_file(tmp_path):
    wanted = ["FILE-1", "LEASE-4", "PURE-8", "DB-4"]
    options = [
        f"--broker={DRIVER}",
        f"--schedules={STORED / 'schedules'}",
        f"--requirement={','.join(wanted)}",
    ]
    done = run_pytest(RELEASE / "suites", tmp_path, LOCAL, *options)
    assert verdicts(done) == {(id, "pass") for id in (*wanted, "SCHEDULE-1")}, done.output


def test_its_schedules_and_expectations_are_read():
    assert [len(each.faults) for each in read_schedules(RELEASE / "schedules").values()] == [1, 1, 1, 2]
    for file in RELEASE.glob("*-expectations.toml"):
        assert len(planned(expectations=file).expectations) >= file.read_text().count("[[expect]]") > 0


def modest_driver(folder):
    """As its author had to write it at 0.1.0, for a broker that lacks much."""
    lacking = (
        "MSG-3",
        "MSG-4",
        "MSG-5",
        "MSG-7",
        "MSG-9",
        "FILE-1",
        "FILE-4",
        "LEASE-3",
        "PURE-4",
        "PURE-10",
    )
    entries = "".join(f'{id} = "it has no such thing"\n' for id in lacking)
    text = DRIVER.read_text().replace("[unsupported]\n", f"[unsupported]\n{entries}")
    (folder / "modest.toml").write_text(text.replace("shutdownOnSlaveFailure = false\n", ""))
    return folder / "modest.toml"


@pytest.mark.parametrize(
    ("topology", "skipped", "kept"),
    [
        (
            "shared-file",
            "MSG-17 CLOCK-3 DISK-1 DISK-2 DISK-3 DISK-4 DISK-5 DISK-6 FAIL-7 FAIL-8",
            "CLOCK-1 MSG-12",
        ),
        ("lease-db", "CLOCK-1 CLOCK-2 CLOCK-3", "FAIL-7 FAIL-8"),
        ("pure-master-slave", "FAIL-7 PURE-12", "MSG-18"),
    ],
)
def test_what_its_driver_file_rules_out_is_not_asked_under_a_newer_id(tmp_path, topology, skipped, kept):
    run = planned(broker=modest_driver(tmp_path), topology=topology)
    reasons = {
        id: run.why_not(REQUIREMENTS[id], *run.topologies, Layout()) for id in f"{skipped} {kept}".split()
    }
    assert [id for id, reason in reasons.items() if reason] == skipped.split()


@pytest.mark.cluster
def test_newer_scenarios_use_no_feature_that_its_driver_file_rules_out(tmp_path):
    options = [f"--broker={modest_driver(tmp_path)}", "--requirement=MSG-13,MSG-14,MSG-15,MSG-18,MSG-19"]
    done = run_pytest(SUITES, tmp_path, "--topology=shared-file", *options)
    assert done.code == 0, done.output
    assert {id for id, verdict in verdicts(done) if verdict == "pass"} == {"MSG-18", "MSG-19"}
    events = [json.loads(line) for each in done.folder.rglob("history.jsonl") for line in each.open()]
    assert not [each for each in events if each.keys() & {"tx", "sub", "due"}]


def test_its_run_folder_is_judged_and_drawn_as_it_was(tmp_path, capsys):
    run = shutil.copytree(STORED / "run-format-1", tmp_path / "run")
    stored = json.loads((run / "results.json").read_text())["scenarios"]
    for scenario in stored:
        main(["check", str(run / scenario["history"]), "--json"])
        judged = json.loads(capsys.readouterr().out)
        assert (judged["verdict"], judged["counts"]) == (scenario["verdict"], scenario["counts"])
    main(["report", str(run)])
    assert all(each["requirement"] in (run / "report.html").read_text() for each in stored)


@pytest.mark.database
def test_its_mysql_store_opens_whole(mysql_url, tmp_path):
    url = urlsplit(source := mysql_url())
    login = DatabaseLogin(Address(url.hostname, url.port), url.username, url.password, url.path[1:])
    for statement in (RELEASE / "store.sql").read_text().split("\n;\n")[:-1]:
        query(login, statement)
    with closing(Nodes(tmp_path)) as start:
        client = (
            start(dataSource=source, locker="row").await_serving().client(headers={"client-id": "reader"})
        )
        assert client.drain("/queue/orders") == [b"second", bytes(range(256))]
        assert client.drain("/topic/news", {"activemq.subscriptionName": "b"}) == [b"published"]
        client.subscribe("/queue/later")
        assert client.message().body == b"scheduled"
