"""Releases from Maven, and upgrades between them."""

import json
import shutil
import zipfile

import pytest

from onemaster.core.errors import SetupError
from onemaster.core.options import Given
from onemaster.fixtures.running.options import RunOptions
from onemaster.topologies.brokers.activemq.driver.installation import Installation
from onemaster.topologies.brokers.activemq.driver.releases import Release
from support.suite_runs import CHECKOUT, SUITES, run_pytest


def read(*words):
    return RunOptions.read(Given({flag: [value] for flag, value in (w.split("=") for w in words)}), CHECKOUT)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--activemq-release=6.1", "--activemq-release: '6.1' is not a release's number"),
        ("--activemq-release=../6.1.4", "is not a release's number"),
        ("--activemq-release=5.6.0", "5.7 is the oldest"),
        ("--activemq-release=6.1.4 --activemq-home=.", "not both"),
        ("--activemq-release=6.1.4 --upgrade-to=docs", "--upgrade-to: .* has no jars"),
        ("--activemq-release=5.18.3 --upgrade-to=6.1", "--upgrade-to: '6.1' is not a release's number"),
        ("--broker=reference --upgrade-to=6.1.4", "only for --broker=activemq"),
    ],
)
def test_a_wrong_release_is_refused(options, words):
    with pytest.raises(SetupError, match=words):
        read(*options.split())


def test_upgrades_are_part_of_a_whole_run_only_with_a_release_to_go_to(tmp_path, monkeypatch):
    monkeypatch.setenv("ONEMASTER_CACHE", str(tmp_path))
    assert not read("--activemq-release=5.18.3").wants("UPGRADE-1")
    assert read("--activemq-release=5.18.3", "--upgrade-to=6.1.4").wants("UPGRADE-1")
    assert list(tmp_path.iterdir()) == []


def test_the_java_that_a_release_needs_is_read_from_its_classes(tmp_path):
    (tmp_path / "lib").mkdir()
    with zipfile.ZipFile(tmp_path / "lib/activemq-broker-9.0.0.jar", "w") as jar:
        jar.writestr("org/apache/activemq/broker/BrokerService.class", bytes.fromhex("cafebabe00000041"))
    assert Installation(tmp_path).least_java == 21


@pytest.mark.cluster
def test_an_upgrade_to_a_release_that_forgets_acks_fails(tmp_path):
    shutil.copy(CHECKOUT / "tests/support/own_parts.py", tmp_path / "conftest.py")
    options = ("--broker=upgrading", "--topology=shared-file", "--requirement=UPGRADE", "-n2")
    run = run_pytest(shutil.copy(SUITES / "test_upgrade.py", tmp_path), tmp_path, *options)
    failed = [{finding["check"] for finding in each["findings"]} for each in run.results["scenarios"]]
    assert ["no_duplicates" in each for each in failed] == [True, True], run.output


@pytest.mark.registry
def test_a_release_of_6_is_put_together_with_spring():
    (release := Release("--activemq-release", "6.1.4")).install(print)
    found = Installation(release.home)
    assert (found.version, found.least_java, found.logs_by_log4j2) == ("6.1.4", 17, True)
    assert any(name.startswith("spring-context") for name in found.own_jars)


@pytest.mark.registry
def test_a_rolling_upgrade_of_the_installed_release_passes(tmp_path, activemq):
    options = "--upgrade-to=5.18.3 --topology=shared-file --requirement=UPGRADE-1 --time-scale=2 -n0"
    run = run_pytest(SUITES, tmp_path, *options.split())
    assert run.scenario()["verdict"] == "pass", run.output
    history = run.folder / run.scenario()["history"]
    events = map(json.loads, history.read_text().splitlines())
    versions = [each["version"] for each in events if each["event"] == "node_start"]
    assert versions == [activemq.version, activemq.version, "5.18.3", "5.18.3"]
    assert all("ActiveMQ 5.18.3" in log.read_text() for log in history.parent.glob("broker-*.log"))
