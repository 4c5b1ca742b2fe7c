import json
from pathlib import Path

import pytest

from onemaster.core.errors import SetupError
from onemaster.core.options import Given
from onemaster.fixtures.catalog.variant import Variant
from onemaster.fixtures.running.options import RunOptions
from onemaster.topologies.brokers.rabbitmq import log
from onemaster.topologies.kinds.replicated import REPLICATED

MIRRORING = {"policies": [{"definition": {"max-length": 5}}, {"definition": {"ha-mode": "exactly"}}]}


@pytest.fixture(autouse=True)
def _no_release_of_the_users(monkeypatch):
    monkeypatch.delenv("RABBITMQ_HOME", raising=False)


def variant(*settings, files=()):
    given = {"--broker": ["rabbitmq"], "--broker-set": [*settings], "--broker-config": [*map(str, files)]}
    chosen = Variant(Given({flag: values for flag, values in given.items() if values}))
    chosen.validate([REPLICATED])
    return chosen


def release(folder, version):
    (folder / f"lib/rabbitmq/plugins/rabbit_common-{version}").mkdir(parents=True)
    (folder / "bin").mkdir()
    (folder / "bin/erl").touch(0o755)
    return str(folder / "lib/rabbitmq")


@pytest.mark.parametrize(
    ("broker", "wanted", "has_it"),
    [("reference", ["all"], False), ("rabbitmq", ["all"], True), ("rabbitmq", [], True)],
)
def test_replicated_is_among_all_only_for_a_broker_that_has_it(broker, wanted, has_it):
    options = RunOptions.read(Given({"--broker": [broker], "--topology": wanted}), Path())
    assert (REPLICATED in options.topologies) == has_it


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("queue=stream", "queue: .*quorum, mirrored"),
        ("cluster_partition_handling=ignore}]", "pause_minority, autoheal, ignore"),
        ("queue=Mirrored", "quorum, mirrored"),
        ("net_ticktime=0", "net_ticktime: .*1 to 600"),
        ("ha-sync-mode=manual", "only for queue=mirrored"),
        ("lockKeepAlivePeriod=1", "not a setting"),
    ],
)
def test_a_wrong_setting_is_refused(setting, words):
    with pytest.raises(SetupError, match=words):
        variant(setting)


def test_the_users_own_release_is_taken_and_must_have_what_is_asked_of_it(tmp_path, monkeypatch):
    monkeypatch.setenv("RABBITMQ_HOME", str(tmp_path))
    with pytest.raises(SetupError, match="is no release of RabbitMQ"):
        variant()
    monkeypatch.setenv("RABBITMQ_HOME", release(tmp_path, "4.2.5"))
    assert variant().driver.version == "4.2.5"
    with pytest.raises(SetupError, match=r"4\.2\.5 has no mirrored queues"):
        variant("queue=mirrored")


def test_advice_names_partition_handling_only_after_a_partition():
    chosen = variant("queue=mirrored", "cluster_partition_handling=autoheal")
    named = [
        "autoheal" in " ".join(chosen.driver.advice(REPLICATED, id, chosen.settings(REPLICATED)))
        for id in ("REPL-3", "SCHEDULE-1", "REPL-8", "MSG-1")
    ]
    assert named == [True, True, False, False]
    assert variant().driver.advice(REPLICATED, "REPL-3", variant().settings(REPLICATED)) == []


def test_the_users_files_are_read_with_rabbitmqs_defaults_and_not_the_safest(tmp_path):
    conf, definitions = tmp_path / "rabbitmq.conf", tmp_path / "definitions.json"
    conf.write_text(
        "# ours\r\ndefault_pass = hunter2\r\ncluster_partition_handling=autoheal # why\r\n", "utf-16"
    )
    definitions.write_text(json.dumps(MIRRORING))
    imported = variant(files=[conf, definitions]).broker.imported
    assert imported.settings == {
        "cluster_partition_handling": "autoheal",
        "queue": "mirrored",
        "ha-sync-mode": "manual",
        "ha-promote-on-failure": "always",
        "ha-promote-on-shutdown": "when-synced",
    }
    assert ("ignored default_pass" in imported.caveats, "hunter2" in str(imported)) == (True, False)
    assert variant("queue=quorum", files=[definitions]).overrides == {
        "cluster_partition_handling": "ignore",
        "queue": "quorum",
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\ncluster_partition_handling = pause_if_all_down", "f:2: cluster_partition_handling: "),
        ("[{rabbit, []}].", "f:1: is not KEY = VALUE"),
        ('<beans xmlns="x">', "f:1: is not KEY = VALUE"),
        ('{"policies": ', "f: is not JSON"),
        ('{"policies": [1]}', "f: policies: must be a list"),
        ('{"policies": [{"definition": {"ha-mode": "all", "ha-sync-mode": 1}}]}', "f: ha-sync-mode: "),
    ],
)
def test_a_file_that_cannot_be_followed_is_refused_with_the_place(tmp_path, text, words):
    (tmp_path / "f").write_text(text)
    with pytest.raises(SetupError, match=words):
        variant(files=[tmp_path / "f"])


UP, DOWN = "Server startup complete; 0 plugins started.", "stopped TCP listener on 127.0.0.1:1"
ELECTED = "queue 'om1.probes' in vhost '/': candidate -> leader in term: 2 machine version: 3"
MIRRORS = "Mirrored queue 'om1.probes' in vhost '/': "


@pytest.mark.parametrize(
    ("lines", "up", "leads"),
    [
        ([], False, False),
        ([ELECTED, UP], True, True),
        ([UP, ELECTED.replace("probes", "orders")], True, False),
        ([UP, ELECTED, ELECTED.replace("candidate -> leader", "leader -> follower")], True, False),
        ([UP, ELECTED, DOWN], False, False),
        ([UP, ELECTED, DOWN, UP], True, False),
        ([UP, MIRRORS + "Adding mirror on node 'rabbit@10.77.0.2': <1.2.3>"], True, True),
        ([UP, MIRRORS + "Adding mirror on node 'rabbit@10.77.0.1': <0.2.3>"], True, False),
        ([UP, MIRRORS + "Promoting mirror <rabbit@10.77.0.1.1.2.0> to leader"], True, True),
    ],
)
def test_the_log_tells_whether_a_node_is_up_and_leads(lines, up, leads):
    output = "\n".join(lines)
    assert (log.is_up(output), log.leads(output, "rabbit@10.77.0.1")) == (up, leads)
