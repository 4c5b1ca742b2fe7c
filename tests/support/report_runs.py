"""Run folders made from literal histories, judged by the real checks, for tests that need no cluster."""

import json
import shutil

import pytest

from onemaster.fixtures.running.outcome import settle
from onemaster.reports.history.events import Event
from onemaster.reports.verdicts.judge import judge
from onemaster.reports.verdicts.results import RunResults, ScenarioResult
from support.histories import ORIGIN, at

HOW_TO_GET = {
    "chromium": "apt-get install chromium",
    "allure": "npm install --global allure-commandline, and Java",
    "actionlint": "micromamba install -c conda-forge actionlint",
    "shellcheck": "apt-get install shellcheck",
}


def program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH. Get it with: {HOW_TO_GET[name]}")


def failover(
    *, two_masters=False, lost=False, duplicated=False, dest="/queue/orders", prefix="m", nodes="AB"
):
    """Ten seconds: the first node is paused from 2 s to 5 s, and the second serves from 3.5 s."""
    old, new = nodes
    lines = []

    def add(seconds, event, **fields):
        lines.append({"ts": at(seconds), "event": event, **fields})

    def send(seconds, node, id):
        fields = {"id": f"{prefix}{id}", "dest": dest, "node": node, "client": "producer", "conn": node}
        add(seconds - 0.01, "send", **fields)
        add(seconds, "send_ok", began=at(seconds - 0.01), **fields)

    def consume(seconds, id):
        fields = {"id": f"{prefix}{id}", "dest": dest, "node": new, "client": "drain", "conn": "drain"}
        add(seconds, "deliver", **fields)
        add(seconds + 0.01, "ack", **fields)
        add(seconds + 0.02, "ack_ok", began=at(seconds + 0.01), **fields)

    add(0, "start", format=1, scenario="test_it", acks="client")
    for node in nodes:
        add(0.1, "node_start", node=node, settings={})
    for seconds, node, slave in [(0.5, old, False), (1.9, old, False), (6, old, True), (0.5, new, True)]:
        add(seconds, "role", node=node, slave=slave, began=at(seconds - 0.01))
    add(3.4, "role", node=new, slave=False, began=at(3.39))
    send(1, old, 1)
    add(2, "fault", fault="pause", node=old, began=at(2))
    add(
        2,
        "expect",
        check="takes_over",
        nodes=[new],
        since=at(2),
        until=at(6),
        replacing=old,
        cause="the pause",
    )
    send(3.5, new, 2)
    add(5, "heal", fault="pause", node=old, began=at(5))
    send(5.5, old if two_masters else new, 3)
    add(7, "drain")
    for id in (1, 2) if lost else (1, 2, 3):
        consume(7 + id / 10, id)
    if duplicated:
        consume(9, 1)
    add(10, "claim", checks=["no_loss"])
    add(10, "end", drained=True)
    return sorted(lines, key=lambda line: line["ts"])


def add_scenario(folder, lines, *, requirement="LEASE-2", name="test_it", logs=None, expectations=()):
    home = folder / "lease-db" / f"{requirement}-{len(list(folder.glob('*/*')))}"
    home.mkdir(parents=True)
    (home / "history.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    for node, text in (logs or {}).items():
        (home / f"{node}.log").write_text(text)
    history = str(home.relative_to(folder) / "history.jsonl")
    result = ScenarioResult(name, requirement, "lease-db", "inconclusive", history=history, origin=ORIGIN)
    settle(result, judge(Event.of(**line) for line in lines), expectations)
    return result


def store_run(folder, *scenarios, **fields):
    folder.mkdir(exist_ok=True)
    results = RunResults("reference", "local", 7, scenarios=list(scenarios), **{"finished": True, **fields})
    results.write(folder)
    return folder


def run_of(folder, lines, **details):
    return store_run(folder, add_scenario(folder, lines, **details))


def outcome(verdict, *checks, name="test_it", takeover=None, **fields):
    """A result with no history."""
    return ScenarioResult(
        name,
        "FAIL-1",
        "lease-db",
        verdict,
        findings=[{"check": check, "guarantee": check, "message": "", "witness": []} for check in checks],
        measures={"takeover_seconds": [takeover]} if takeover else {},
        **{"red": verdict in ("fail", "inconclusive") and not fields.get("expected"), **fields},
    )
