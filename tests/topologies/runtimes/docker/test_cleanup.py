"""What a run makes in the engine ends with it, however it ends. Nothing else is touched."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from onemaster.core.waiting import wait_for
from onemaster.topologies.brokers.reference.driver import ReferenceDriver
from onemaster.topologies.contracts.driver import Platform
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.kinds.shared_folder import SHARED_FILE
from onemaster.topologies.runtimes.docker.engine import ownership
from onemaster.topologies.runtimes.docker.engine.connection import client
from onemaster.topologies.runtimes.docker.engine.ownership import OWNER_LABEL
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.images.recipes import PLATFORMS
from onemaster.topologies.runtimes.docker.runtime import DockerRuntime
from support.process_table import descendants, is_alive
from support.suite_runs import environment

PATIENCE = 120
OWNER = """
import sys
from onemaster.topologies.runtimes.docker.images import building, recipes
from onemaster.topologies.runtimes.docker.engine import container, connection as engine, janitor, network
image = building.ensure_image(recipes.PLATFORMS[recipes.Platform.SHELL])
engine.client().volumes.create(labels=janitor.labels())
container.Container(container.ContainerSpec("idle", image, ["sleep", "600"], network.Network())).pause()
print(*janitor.labels().values(), flush=True)
sys.stdin.read()
"""


def held_by(owner):
    api, filters = client().api, {"label": f"{OWNER_LABEL}={owner}"}
    kinds = api.containers(all=True, filters=filters), api.networks(filters=filters)
    return [len(each or ()) for each in (*kinds, api.volumes(filters=filters)["Volumes"])]


@pytest.fixture
def start_owner():
    def start(*launcher):
        command = [*launcher, sys.executable, "-c", OWNER]
        process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(),
            text=True,
            process_group=0,
        )
        stack.enter_context(process)
        owner = process.stdout.readline().strip()
        assert owner
        return process, owner

    with ExitStack() as stack:
        yield start


def test_a_process_that_exits_leaves_nothing(start_owner):
    process, owner = start_owner()
    assert held_by(owner) == [1, 1, 1]
    process.communicate()
    assert held_by(owner) == [0, 0, 0]


def test_a_killed_process_leaves_nothing(start_owner):
    process, owner = start_owner()
    os.killpg(process.pid, signal.SIGKILL)
    wait_for("the janitor", lambda: held_by(owner) == [0, 0, 0], PATIENCE, every=0.1)


def test_the_next_run_removes_what_a_killed_run_left_and_nothing_else(start_owner):
    _, living = start_owner()
    process, dead = start_owner()
    image = ensure_image(PLATFORMS[Platform.SHELL])
    boot, _, pid, started = dead.split("/")
    strangers = [
        client().containers.create(image, ["true"], labels=labels, network="none")
        for labels in ({}, {OWNER_LABEL: "unreadable"}, {OWNER_LABEL: f"{boot}/1/{pid}/{started}"})
    ]
    try:
        (janitor,) = descendants(process.pid)
        os.kill(int(janitor), signal.SIGKILL)
        assert held_by(dead) == [1, 1, 1]
        process.kill()
        process.wait()

        DockerRuntime().prepare(SHARED_FILE, ReferenceDriver(), Layout(), print)

        assert [held_by(dead), held_by(living)] == [[0, 0, 0], [1, 1, 1]]
    finally:
        for stranger in strangers:
            stranger.remove()  # raises if it has gone


def test_an_owner_is_told_from_a_later_process_with_its_id():
    boot, namespace, pid, started = ownership.this_process().split("/")
    assert not ownership.is_gone(ownership.this_process())
    assert ownership.is_gone(f"{boot}/{namespace}/{pid}/{int(started) - 1}")
    assert ownership.is_gone(f"an-earlier-boot/{namespace}/{pid}/{started}")


@pytest.mark.skipif(os.geteuid() != 0, reason="a private engine needs root")
def test_a_private_engine_has_no_route_out_and_ends_with_a_killed_command(start_owner):
    launcher = [sys.executable, "-m", "onemaster.topologies.docker", "--private", "--"]
    process, _ = start_owner(*launcher)
    inside = descendants(process.pid)
    engine = next(pid for pid, command in inside.items() if command.startswith("dockerd"))
    assert os.readlink(f"/proc/{engine}/ns/net") != os.readlink("/proc/self/ns/net")
    with open(f"/proc/{engine}/net/route") as routes:
        assert all(line.startswith("br-") and line.split()[1] != "0" * 8 for line in list(routes)[1:])
    assert any(command.startswith("sleep") for command in inside.values())

    os.killpg(process.pid, signal.SIGKILL)

    wait_for("all to end", lambda: not any(map(is_alive, inside)), PATIENCE, every=0.1)
