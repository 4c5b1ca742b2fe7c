"""What the command prints, what it refuses, and what it leaves alone."""

import json
import os
import socket
import subprocess
import sys

import pytest

from onemaster.topologies.brokers.activemq.xml.reader import parse_config

EXTERNAL = '<!DOCTYPE broker SYSTEM "broker.dtd">\n'
TANGLE = (
    "<beans><broker><services>" + '<ref bean="l"/>' * 2000 + "</services></broker>"
    '<list id="l">' + "<bean/>" * 2000 + "</list></beans>"
)

REFUSED = {
    "1.xml: is empty": lambda x: " \n",
    "1.xml:2: not well-formed XML": lambda x: "<beans>\n<broker></beans>",
    "1.xml: is not text": lambda x: bytes(range(1, 256)),
    "no <broker>": lambda x: '<beans><!-- <broker/> --><import resource="broker.xml"/></beans>',
    "of ActiveMQ's namespace": lambda x: '<broker xmlns="urn:other"/>',
    "Artemis": lambda x: '<configuration xmlns="urn:activemq"/>',
    "1.xml:3: a second broker": lambda x: "<beans>\n<broker/>\n<broker/></beans>",
    "holds 2 beans": lambda x: x.broker("<kahaDB/><jdbcPersistenceAdapter/>"),
    "1.xml:5: lockKeepAlivePeriod must be a whole number": lambda x: x.kahadb('lockKeepAlivePeriod="5s"'),
    "must be a whole number": lambda x: x.kahadb(f'lockKeepAlivePeriod="{"9" * 5000}"'),
    "useLock must be true or false": lambda x: x.kahadb('useLock=""'),
    "persistent must be true or false": lambda x: x.kahadb(broker='persistent="yes"'),
    "always, periodic or never": lambda x: x.kahadb('journalDiskSyncStrategy="often"'),
    "no closing brace": lambda x: x.kahadb('lockKeepAlivePeriod="${k"'),
    "in a circle": lambda x: x.broker('<ref bean="a"/>', beside='<bean id="a" parent="a"/>'),
    "encoding klingon": lambda x: '<?xml version="1.0" encoding="klingon"?><broker/>',
    "encoding zlib": lambda x: '<?xml version="1.0" encoding="zlib"?><broker/>',
    "save it as UTF-8": lambda x: "<broker/>".encode("utf-16")[:-1],
    "DOCTYPE has declarations": lambda x: '<!DOCTYPE b [<!ENTITY e "true">]><broker persistent="&e;"/>',
    "1.xml:3: entities are never expanded": lambda x: EXTERNAL + '<broker\nbrokerName="a&e;"/>',
    "1.xml:2: entities are never expanded": lambda x: EXTERNAL + "<broker>&e;</broker>",
    "limit of 1 MiB": lambda x: x.kahadb() + " " * 2**20,
    "deeper than the limit of 100": lambda x: "<a>" * 101 + "</a>" * 101,
    "elements than the limit of 20000": lambda x: "<a>" + "<b/>" * 20_000 + "</a>",
    "attributes than the limit of 500": lambda x: "<a " + " ".join(f'a{n}=""' for n in range(501)) + "/>",
    "stores than the limit of 500": lambda x: x.broker(
        "<mKahaDB><filteredPersistenceAdapters>"
        + "<filteredKahaDB/>" * 501
        + "</filteredPersistenceAdapters></mKahaDB>"
    ),
    "steps than the limit": lambda x: TANGLE,
    "limit of 8192 characters": lambda x: x.kahadb(directory="/" * 8193),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_file_is_refused_with_its_cause(lint, xml, cause):
    outcome = lint(REFUSED[cause](xml))
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--define=k"], "NAME=VALUE"),
        (["--define=2:k=1"], "from 1 to 1"),
        (["--define=k=${k}"], "refer to themselves"),
        ([f"--define=k{'k' * n}=" + f"${{k{'k' * (n + 1)}:}}" * 9 for n in range(12)], "limit of 200"),
        (["--properties=absent"], "absent: cannot be read"),
        (["--properties=."], "Is a directory"),
        (["--properties=bad.properties"], "four hexadecimal digits"),
        (["1.xml"] * 32, "limit of 32"),
    ],
)
def test_bad_option_is_refused(lint, xml, tmp_path, options, cause):
    (tmp_path / "bad.properties").write_text(r"folder=C:\users")
    outcome = lint(xml.kahadb('lockKeepAlivePeriod="${k}"'), options=options)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_json_shape(lint, xml):
    result = lint(xml.lease("")).json
    [finding] = result["findings"]
    assert (result["format"], result["verdict"]) == (1, "fail")
    assert "30000" in finding.pop("message")
    assert "lockKeepAlivePeriod" in finding.pop("fix")
    assert finding == {
        "file": "1.xml",
        "line": 5,
        "rule": "lease-lapses",
        "severity": "error",
        "requirement": "LEASE-4",
    }


def test_text_gives_place_requirement_fix_and_verdict(lint, xml):
    lines = lint(xml.lease(), xml.lease(), as_json=False).out.splitlines()
    assert lines[0] == "2.xml:3: error: lease-shared-identity (LEASE-5)"
    assert "1.xml:3" in lines[1]
    assert lines[2].startswith("  Fix: ")
    assert lines[3:] == ["fail: 1 error, 0 warnings in 2 nodes (lease-db)."]


def test_file_given_twice_is_two_nodes_whose_own_mistakes_are_told_once(lint, xml):
    assert lint(xml.lease(""), options=["1.xml"]).fired == [
        "error lease-lapses",
        "error lease-shared-identity",
    ]


@pytest.mark.parametrize("as_json", [True, False])
def test_no_password_is_printed(lint, xml, as_json):
    url = "jdbc:mysql://mq:hunter2@{}.invalid/mq?password=hunter2"
    pair = [xml.lease(url=url.format(each)) for each in "ab"]
    outcomes = [
        lint(*pair, as_json=as_json),
        lint(xml.kahadb(broker='masterConnectorURI="tcp://mq:hunter2@m.invalid"'), as_json=as_json),
        lint(xml.kahadb('lockKeepAlivePeriod="${k}"'), options=["--define=k=hunter2"], as_json=as_json),
        lint(xml.kahadb(), options=["--define=hunter2"], as_json=as_json),
        lint('<broker password="hunter2&"/>', as_json=as_json),
    ]
    assert [each.code for each in outcomes] == [1, 1, 2, 2, 2]
    assert "hunter2" not in repr(outcomes) + repr(parse_config("a.xml", pair[0], {}))


def test_users_text_cannot_steer_the_terminal(lint, command, xml):
    options = ["--define=d=\x1b[2J\n\u202e"]
    shown = lint(xml.kahadb(directory="${d}x&#x9b;"), options=options, as_json=False).out
    assert r"\x1b[2J\n\u202ex\x9b" in shown
    assert r"\x1b]0;x" in command("\x1b]0;x").err


def test_nothing_that_the_file_names_is_opened_or_contacted(xml, tmp_path):
    os.mkfifo(tmp_path / "pipe")  # opening it would block until the time-out
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"127.0.0.1:{listener.getsockname()[1]}"
        beside = (
            f'<import resource="pipe"/><import resource="http://{address}/b.xml"/>'
            '<bean class="a.PropertyPlaceholderConfigurer">'
            '<property name="location" value="file:pipe"/></bean>'
        )
        broker = f'brokerName="a" dataDirectory="{tmp_path}/data"'
        config = xml.lease(url=f"jdbc:mysql://{address}/mq", beside=beside, broker=broker)
        (tmp_path / "a.xml").write_text(f'<!DOCTYPE beans SYSTEM "http://{address}/a.dtd">{config}')
        words = [sys.executable, "-m", "onemaster", "lint", "--json", "a.xml"]
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, timeout=20)
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert (done.returncode, json.loads(done.stdout)["findings"]) == (0, [])
    assert sorted(os.listdir(tmp_path)) == ["a.xml", "pipe"]


def test_terminal_that_knows_only_ascii(xml, tmp_path):
    (tmp_path / "a.xml").write_bytes(xml.kahadb(directory="données").encode())
    words = [sys.executable, "-m", "onemaster", "lint", "a.xml"]
    done = subprocess.run(
        words, cwd=tmp_path, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert rb"donn\xe9es" in done.stdout
