"""`onemaster broker` and `onemaster status`: their settings, their refusals and their exit codes."""

import json
import re
import socket
import sys
from contextlib import closing
from pathlib import Path

import pytest

from onemaster.broker_ref.mutants import MUTANTS
from onemaster.broker_ref.settings import SETTING_NAMES, Settings, parse_settings, read_config
from onemaster.cli.main import main
from onemaster.topologies.contracts.ports import ReservedPort
from onemaster.topologies.system.processes import Process
from support.broker_client import PATIENCE, Client
from support.broker_nodes import eventually

ON_DISK = "dataDirectory = 'data'\n"
ON_MYSQL = "dataSource = 'mysql://user:secret@127.0.0.1:1/schema'\n"
K, L = "lockKeepAlivePeriod", "lockAcquireSleepInterval"


@pytest.fixture
def check(tmp_path, monkeypatch, capsys):
    """The exit code and the complaint for a config file's content."""
    monkeypatch.chdir(tmp_path)

    def run(content, *flags):
        Path("node.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
        code = main(["broker", "--config", "node.toml", "--check", *flags])
        assert [path.name for path in tmp_path.iterdir()] == ["node.toml"]
        return code, capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("config", "named"),
    [
        (f"{ON_DISK}lockKeepAlive = 1", ["unknown setting lockKeepAlive;", K, "brokerName"]),
        (f"{ON_MYSQL}{K} = 5000\n{L} = 5000", [K, L]),
        (f"{ON_MYSQL}{K} = 0", [K, L]),
        (f"{ON_DISK}{K} = 0", [K, "unsafe"]),
        (f"{ON_MYSQL}locker = 'row'\n{K} = 5000\nlockSessionTimeout = 5000", ["lockSessionTimeout", K]),
        (f"{ON_DISK}{K} = '5 s'\n{L} = -1", [K, "'5 s'", L, "-1"]),
        (f"{ON_DISK}{K} = 1.5", [K, "whole number"]),
        (f"{ON_DISK}{K} = true", [K, "whole number"]),
        (f"{ON_DISK}failIfLocked = 'yes'", ["failIfLocked", "true or false"]),
        (f"{ON_DISK}brokerName = ['a']", ["brokerName must be text"]),
        (f"{ON_DISK}listen = 'tcp://127.0.0.1:1'", ["listen", "stomp://127.0.0.1:PORT"]),
        (f"{ON_DISK}listen = 'stomp://127.0.0.1:99999'", ["listen", "99999"]),
        (f"{ON_DISK}leaseHolderId = 'a'", ["leaseHolderId", "lease-db"]),
        (f"{ON_DISK}waitForSlave = true", ["waitForSlave", "pure-master-slave"]),
        (f"{ON_MYSQL}schedulerDirectory = 'a'", ["schedulerDirectory", "shared-file"]),
        (f"{ON_DISK}locker = 'lease'", ["locker=lease needs dataSource"]),
        (f"{ON_DISK}locker = 'zookeeper'", ["lease, row or file"]),
        (f"{ON_DISK}clientLogin = 'me'", ["clientPasscode"]),
        (
            f"{ON_DISK}replicationListen = 'tcp://127.0.0.1:1'\nmasterConnectorURI = 'tcp://127.0.0.1:1'",
            ["not both"],
        ),
        (ON_DISK + ON_MYSQL, ["dataDirectory", "dataSource"]),
        ("", ["dataDirectory", "dataSource"]),
        ("dataSource = 'postgres://user:secret@127.0.0.1/schema'", ["dataSource", "mysql://USER"]),
        (f"{ON_DISK}brokerName = london", ["node.toml", "line 2"]),
        (ON_DISK.encode("utf-16")[:-1], ["node.toml", "UTF-8"]),
        pytest.param(b"#" * 2_000_000, ["node.toml", "limit"], id="huge"),
    ],
)
def test_bad_settings_are_refused_by_name(check, config, named):
    code, complaint = check(config)

    assert (code, complaint.count("\n")) == (2, 1)
    assert [name for name in named if name not in complaint] == []
    assert "secret" not in complaint


def test_a_keep_alive_above_the_interval_is_fine_for_a_file_lock(check):
    assert check(f"{ON_DISK}{K} = 5000\n{L} = 100") == (0, "")


def test_set_overrides_the_file(check):
    assert check(f"{ON_DISK}{K} = 0", "--set", f"{K}=1") == (0, "")
    assert "KEY=VALUE" in check(ON_DISK, "--set", K)[1]


def test_an_unknown_mutant_is_refused_with_the_choices(check):
    code, complaint = check(ON_DISK, "--mutant", "harmless")

    assert (code, "no-fsync" in complaint) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, encoding):
    config = tmp_path / "node.toml"
    config.write_text(f"dataDirectory = 'é'\n{K} = '250'\nfailIfLocked = 'True'\n", encoding, newline="\r\n")

    expected = Settings(data_directory=Path("é"), lock_keep_alive_period=250, fail_if_locked=True)
    assert parse_settings(read_config(config)) == expected


def test_a_data_source_is_percent_decoded():
    source = parse_settings({"dataSource": "mysql://a%40b:p%2F%3A%C3%A9@127.0.0.1/s%20t"}).data_source

    assert (source.user, source.password, source.schema, source.address.port) == ("a@b", "p/:é", "s t", 3306)


def test_describe_lists_settings_and_mutants(capsys):
    assert main(["broker", "--describe"]) == 0

    described = json.loads(capsys.readouterr().out)
    no_fsync = {"name": "no-fsync", "topology": "shared-file", "requirement": "MSG-7", "check": "no_loss"}
    assert K in described["settings"]
    assert no_fsync in described["mutants"]


def test_the_docs_name_every_setting_and_mutant():
    for page, names in (("broker.md", SETTING_NAMES), ("requirements.md", MUTANTS)):
        text = (Path(__file__).parents[2] / "docs" / page).read_text()

        assert [name for name in names if f"`{name}`" not in text] == []


def test_two_flags_are_enough_and_the_log_says_where_to_ask_for_status(tmp_path, capsys):
    flags = ["--data-dir", tmp_path / "new" / "data", "--listen", "stomp://127.0.0.1:0"]
    broker = Process([sys.executable, "-m", "onemaster", "broker", *flags], tmp_path / "log")
    try:
        port = eventually(lambda: re.search(r"stomp://127.0.0.1:(\d+)", broker.output()), broker.output)[1]
        with closing(Client(("127.0.0.1", int(port)))) as client:
            client.send("/queue/a", b"hello")

        assert main(["status", re.search(r"http://\S+", broker.output())[0]]) == 0
        assert "Slave=false" in capsys.readouterr().out
        broker.terminate()
        assert broker.wait(PATIENCE) == 0
    finally:
        broker.kill()


@pytest.mark.parametrize(("setting", "scheme"), [("listen", "stomp"), ("statusListen", "http")])
def test_a_port_in_use_is_refused(start, tmp_path, setting, scheme):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        node = start(dataDirectory=tmp_path, **{setting: f"{scheme}://127.0.0.1:{taken.getsockname()[1]}"})

        assert node.exit_code() == 2
    assert f"({setting}): Address already in use" in node.process.last_words()


def test_a_data_directory_that_is_a_file_is_refused(start, tmp_path):
    (tmp_path / "file").touch()

    node = start(dataDirectory=tmp_path / "file")

    assert node.exit_code() == 2
    assert "not a directory" in node.process.last_words()


def test_status_exits_by_the_number_of_masters(start, tmp_path, capsys):
    nodes = [start(dataDirectory=tmp_path / name).await_serving() for name in "ab"]
    nodes.append(start(dataDirectory=tmp_path / "a").await_status(state="waiting"))
    master, other_master, slave = (str(node.status_address) for node in nodes)

    assert main(["status", master, f"http://{master}/", slave]) == 0
    assert main(["status", master, other_master]) == 1
    capsys.readouterr()
    with closing(ReservedPort()) as nobody:
        assert main(["status", "--json", slave, str(nobody.address), str(nodes[0].address)]) == 3
    first, second, third = json.loads(capsys.readouterr().out)["nodes"]
    assert (first["Slave"], second["error"]) == (True, "Connection refused")
    assert "not a reference broker's status port" in third["error"]


@pytest.mark.parametrize("address", ["127.0.0.1", "stomp://127.0.0.1:1", "127.0.0.1:port", ":1", "a\1:1"])
def test_status_refuses_a_bad_address(address, capsys):
    assert main(["status", address]) == 2
    assert "HOST:PORT" in capsys.readouterr().err
