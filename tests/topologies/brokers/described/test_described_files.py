"""What a driver file means, and how a bad one is refused."""

import codecs
import shutil
from pathlib import Path

import pytest

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.described import read_driver
from onemaster.topologies.contracts.driver import Platform, Software
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.kinds.pure_pair import PURE
from onemaster.topologies.kinds.shared_database import DB_LOCK, LEASE_DB
from onemaster.topologies.kinds.shared_folder import SHARED_FILE
from support.driver_files import SMALL, STORED, plan_in, small_driver, write_small
from support.suite_runs import CHECKOUT

COMMAND, ROLE = SMALL["command"], SMALL["role"]


def using(*words):
    return {"command": [*COMMAND, *words]}


def test_the_stored_file_of_format_1_keeps_its_meaning():
    driver = read_driver(STORED)
    lease = driver.default_settings(LEASE_DB, 2)
    assert lease == {"lockKeepAlivePeriod": "500", "lockAcquireSleepInterval": "3000"}
    assert driver.timings(LEASE_DB, lease, 2).takeover == 2 * 3 + 2 * 3
    assert driver.timings(DB_LOCK, driver.default_settings(DB_LOCK, 1), 1).silence == 3.25
    assert driver.default_settings(PURE, 1)["waitForSlave"] == "false"
    assert driver.dialect.connect_headers == {"login": "suite", "passcode": "open sesame"}
    assert driver.lock_file(Path("/store")) == Path("/store/lock")
    assert driver.software() == Software(Platform.PYTHON)
    assert driver.advice(LEASE_DB, "MSG-1", lease) == []
    assert driver.advice(LEASE_DB, "MSG-1", {"mutant": "x"}) == ["x is a planted bug: leave mutant unset."]


def test_a_period_that_the_broker_fixes_does_not_shrink_with_the_time_scale(tmp_path):
    timings = small_driver(tmp_path).timings(SHARED_FILE, {}, 0.5)
    assert (timings.keep_alive, timings.lock_interval, timings.recovery) == (0.1, 0.2, 2.5)


def test_a_topologys_own_reason_comes_before_its_familys(tmp_path):
    own = {"shared-file": {"unsupported": {"msg-4": "no topics"}}}
    driver = small_driver(tmp_path, unsupported={"MSG": "no store"}, topology=own)
    reasons = [driver.cannot_show(id, SHARED_FILE) for id in ("MSG-4", "MSG-1", "ROLE-1")]
    assert reasons == ["no topics", "no store", None]
    assert driver.cannot_run(SHARED_FILE) is None
    assert "is not described in" in driver.cannot_run(LEASE_DB)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": 2, "novelty": 1}, "has format 2; this onemaster reads format 1"),
        ({"comand": []}, "no key 'comand'. Did you mean command"),
        ({"NAME": "x"}, "a key is given twice"),
        ({"name": None}, "name: is missing"),
        ({"command": "broker --run"}, "command: must be a list"),
        ({"command": None}, "command: is missing"),
        (using(7), "command, item 4: must be text"),
        (using("{{ port }}"), "command, item 4: port is no placeholder. Choose from: settings,"),
        (using("{{ client.prot }}"), "command, item 4: .* no attribute 'prot'"),
        (using("{{ client }}"), "name a part, as in client.port"),
        (using("{{ database.user }}"), "'database' is undefined"),
        (using("{{ 1 // 0 }}"), "command, item 4: .*by zero"),
        (using("\0"), "cannot hold a NUL"),
        ({"command": ["broker", "{{ data_folder }}"]}, "shared-file: neither .* the placeholder client"),
        ({"topology": {"db-lock": {}}}, "db-lock: neither .* the placeholder database"),
        ({"topology": {"shared": {}}}, "topology.shared: there is no .* Choose from: lease-db"),
        ({"topology": None}, "topology: is missing"),
        ({"lock_file": None}, "lock_file: is missing"),
        ({"lock_file": "../lock"}, "lock_file: must be a relative path"),
        ({"files": {"/etc/a": {"text": ""}}}, 'files."/etc/a": must be a relative path'),
        ({"files": {"a": {"text": ""}, "a/b": {"text": ""}}}, "clashes with a"),
        ({"files": {"a": "absent"}}, "files.a: .*absent: cannot be read"),
        ({"files": {"a": {"text": "one\n{% if %}"}}}, "files.a: line 2: Expected an expression"),
        ({"files": {"a": {"text": "one\ntwo\n{{ node.nr }}"}}}, "files.a: line 3: "),
        ({"settings": {"idle": 1}}, "settings.idle: .* would have no effect"),
        ({"settings": {"a": 1.5}} | using("{{ settings.a }}"), "settings.a.default: must be text"),
        (
            {"settings": {"a": {"kind": "period", "default": "2s"}}} | using("{{ settings.a }}"),
            "settings.a.default: must be a whole number of milliseconds",
        ),
        ({"timings": None}, "timings.keep_alive: is missing: .* lockKeepAlivePeriod"),
        ({"timings": SMALL["timings"] | {"recovery": 5}}, "timings.recovery: must be .* from 500"),
        ({"timings": SMALL["timings"] | {"silence": "2s"}}, "timings.silence: must give milliseconds"),
        ({"role": ROLE | {"from": "jmx"}}, "role.from: .* Choose from: log, http, command"),
        ({"role": ROLE | {"master": "("}}, "role.master: is not a regular expression"),
        ({"role": ROLE | {"slave": "x*"}}, "role.slave: matches even when"),
        ({"role": ROLE | {"path": "/"}}, "role.path: has no meaning"),
        ({"role": ROLE | {"from": "http", "path": "http://localhost/"}}, "role.path: must be"),
        ({"role": ROLE | {"from": "http"}}, "the placeholder status"),
        ({"stomp": {"subscribe_headers": {"ack": "auto"}}}, "subscribe_headers.ack: the suite sets"),
        ({"stomp": {"delay_header": "persistent"}}, "delay_header: the suite sets"),
        ({"stomp": {"connect_headers": {"login": "a\nb:c"}}}, "login: must be one line"),
        ({"unsupported": {"MSG-5": " "}}, "unsupported.MSG-5: must be the reason"),
        ({"folders": {"home": {"path": "no", "hint": "Fetch it."}}}, "there is no folder .*no. Fetch it."),
        ({"folders": {"home": {"path": ".", "holds": "x.jar"}}}, "folders.home: .* holds no x.jar"),
        ({"folders": {"home": {"variable": "ONEMASTER_TEST_UNSET"}}}, "ONEMASTER_TEST_UNSET is not set"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_key(tmp_path, changes, message):
    with pytest.raises(SetupError, match=message) as refusal:
        small_driver(tmp_path, **changes)
    assert str(refusal.value).startswith(f"{tmp_path}/driver.toml: ")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"name = \n", "is not valid TOML: .*line 1"), (b"#" * (2**20 + 1), "larger than the limit of 1 MiB")],
    ids=["syntax", "size"],
)
def test_a_file_that_cannot_be_parsed_is_refused(tmp_path, content, message):
    (tmp_path / "d.toml").write_bytes(content)
    with pytest.raises(SetupError, match=message):
        read_driver(tmp_path / "d.toml")


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.replace("lock_file", "Lock_File").replace("format = 1", 'FORMAT = "1"').encode(),
    ],
    ids=["bom", "crlf", "utf-16", "spelling"],
)
def test_files_read_the_same_however_they_were_saved(tmp_path, save):
    (template := tmp_path / "t").write_bytes(save("café {{ node.number }}\nend\n"))
    path = write_small(tmp_path, files={"etc/out": template.name})
    path.write_bytes(save(path.read_text()))
    assert read_driver(path).command(plan_in(tmp_path), {}) == ["broker", "127.0.0.1:1", "/store"]
    assert (tmp_path / "node/etc/out").read_bytes() == "café 2\nend\n".encode()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"sync": "no"}, "sync must be true or false"),
        ({"lockKeepAlivePeriod": "-1"}, "must be a whole number of milliseconds"),
        ({"journal": "tape"}, "journal must be one of: NIO, AIO"),
        ({"Sync": "true"}, "'Sync' is not a setting .* Choose from: sync, lockKeepAlivePeriod, journal"),
    ],
)
def test_a_wrong_setting_is_refused(tmp_path, given, message):
    settings = {
        "sync": True,
        "lockKeepAlivePeriod": {"kind": "period", "default": 5},
        "journal": {"default": "NIO", "choices": ["NIO", "AIO"]},
    }
    driver = small_driver(tmp_path, settings=settings, **using("{{ settings.values() | join }}"))
    driver.validate_settings(SHARED_FILE, {"sync": "False", "journal": "AIO"}, 1)
    with pytest.raises(SetupError, match=message):
        driver.validate_settings(SHARED_FILE, given, 1)


def test_what_a_scenario_needs_and_the_file_lacks_is_never_ignored(tmp_path):
    driver = small_driver(tmp_path)
    with pytest.raises(SetupError, match=r"the scenario sets brokerName: .* \[unsupported\]"):
        driver.command(plan_in(tmp_path), {"brokerName": "twin"})
    with pytest.raises(SetupError, match="use the placeholder scheduler_folder"):
        driver.command(plan_in(tmp_path, scheduler_folder=tmp_path), {})
    assert not driver.has_network_connectors


def test_a_file_that_names_its_peers_has_network_connectors(tmp_path):
    driver = small_driver(tmp_path, **using("{{ peers | join(',', 'port') }}"))
    peers = (Address("127.0.0.1", 5), Address("127.0.0.1", 6))
    assert driver.has_network_connectors
    assert driver.command(plan_in(tmp_path, peers=peers), {})[-1] == "5,6"


def test_an_image_has_a_command_of_its_own(tmp_path):
    driver = small_driver(tmp_path, command=None, container={"image": "broker:1", "command": COMMAND})
    assert driver.software().image == "broker:1"
    assert driver.command(plan_in(tmp_path, in_container=True), {})[0] == "broker"
    with pytest.raises(SetupError, match="only with --runtime=docker"):
        driver.command(plan_in(tmp_path), {})


def test_the_artemis_example_takes_its_release_from_the_environment(tmp_path, monkeypatch):
    example = shutil.copytree(CHECKOUT / "examples/artemis", tmp_path / "x", ignore=lambda *_: ["release"])
    monkeypatch.delenv("ARTEMIS_HOME", raising=False)
    with pytest.raises(SetupError, match="Run the script fetch"):
        read_driver(example / "artemis.toml")

    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/artemis-boot.jar").touch()
    monkeypatch.setenv("ARTEMIS_HOME", str(tmp_path))
    assert read_driver(example / "artemis.toml").software() == Software(Platform.JAVA, (tmp_path,))
