"""A node's container, for each kind of software that a driver can ask for."""

import os
import socket
import time
from contextlib import ExitStack

import pytest

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import poll, wait_for
from onemaster.topologies.contracts.driver import Platform, Software
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.kinds.shared_folder import SHARED_FILE
from onemaster.topologies.runtimes.docker.cluster.deployment import ContainerDeployment
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.images.recipes import SWITCHBOARD

PATIENCE = 60
# As a JVM waits: on a condition variable with the monotonic clock.
TIMED_WAIT = """
import ctypes, time
libc, began = ctypes.CDLL(None), time.monotonic()
kind, condition, mutex = (ctypes.create_string_buffer(64) for _ in range(3))
libc.pthread_condattr_setclock(kind, time.CLOCK_MONOTONIC)
libc.pthread_cond_init(condition, kind)
libc.pthread_mutex_lock(mutex)
libc.pthread_cond_timedwait(condition, mutex, (ctypes.c_long * 2)(int(began) + 2, 0))
print(time.monotonic() - began)
"""


class Script:
    """A driver whose broker is a line of shell."""

    def __init__(self, line, software):
        self.line, self._software, self.plans = line, software, []

    def software(self):
        return self._software

    def command(self, plan, settings):
        self.plans.append(plan)
        return ["sh", "-c", self.line.format(plan=plan)]


@pytest.fixture
def deploy(testbed, tmp_path):
    def deploy(line, software=None, layout=None):
        driver = Script(line, software or Software(Platform.SHELL))
        deployment = ContainerDeployment(
            SHARED_FILE, driver, layout or Layout(), tmp_path, testbed
        ).laid_out()
        stack.callback(deployment.close)
        return deployment

    with ExitStack() as stack:
        yield deploy


def run_to_its_end(host, clock_offset=0):
    host.start({}, clock_offset)
    wait_for("its end", lambda: not host.running, PATIENCE, host.output)
    return host.exit_code, host.output().strip()


@pytest.mark.parametrize(
    ("platform", "line", "said"),
    [
        (Platform.SHELL, "echo hello", "hello"),
        (Platform.JAVA, "java -version", 'version "17'),
        (Platform.PYTHON, "python3 -m onemaster broker --help", "--listen"),
    ],
)
def test_each_platform_has_its_program(deploy, platform, line, said):
    code, output = run_to_its_end(deploy(line, Software(platform)).hosts[0])
    assert (code, said in output) == (0, True), output


def test_a_brokers_own_image_runs_with_its_folders_read_only(deploy, tmp_path):
    (tmp_path / "given").write_text("given ")
    software = Software(Platform.SHELL, (tmp_path,), ensure_image(SWITCHBOARD))
    host = deploy(f"cat {tmp_path}/given; nft --version; touch {tmp_path}/new", software).hosts[0]
    code, output = run_to_its_end(host)
    assert (code, "given nftables" in output, "Read-only" in output) == (1, True, True), output


def test_nodes_share_their_store_and_know_their_peers(deploy):
    line = "hostname >>{plan.data_folder}/seen; cat {plan.data_folder}/seen"
    first, second = deploy(line, layout=Layout(network_connectors=True)).hosts
    run_to_its_end(first)
    assert run_to_its_end(second) == (0, "broker-1\nbroker-2")
    assert (first.plan.peers, second.plan.peers) == ((second.address,), (first.address,))
    assert first.address.host != second.address.host


def test_a_pause_freezes_every_process_and_a_paused_node_can_be_killed(deploy):
    host = deploy("(while :; do echo >>{plan.data_folder}/beats; sleep 0.01; done) & wait").hosts[0]
    beats = host.plan.data_folder / "beats"
    host.start({}, 0)
    wait_for("a beat", beats.exists, PATIENCE)
    host.pause()
    size = beats.stat().st_size
    assert not poll(lambda: beats.stat().st_size > size, 0.3)
    host.resume()
    wait_for("another beat", lambda: beats.stat().st_size > size, PATIENCE)
    host.pause()
    host.kill()
    assert (host.running, host.exit_code) == (False, 137)
    with pytest.raises(HarnessError, match="already exited"):
        host.pause()


def test_a_stopped_node_refuses_connections_and_its_log_has_every_start(deploy, tmp_path):
    deployment = deploy("trap 'echo down; exit 3' TERM; echo up; sleep 600 & wait")
    host = deployment.hosts[0]
    for _ in range(2):
        host.start({}, 0)
        wait_for("its start", host.output, PATIENCE)
        host.terminate()
        wait_for("its end", lambda: not host.running, PATIENCE)
        assert (host.exit_code, host.output()) == (3, "up\ndown\n")
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(host.address, PATIENCE)
    deployment.close()
    assert (tmp_path / "broker-1.log").read_text() == "up\ndown\n" * 2


def test_a_skewed_node_sees_another_time(deploy):
    host = deploy("date +%s; exec sleep 600").hosts[0]
    host.start({}, -86400)
    assert abs(int(wait_for("the date", host.output, PATIENCE)) + 86400 - time.time()) < 3600


@pytest.mark.parametrize("offset", [30, -30])
def test_a_skewed_node_still_waits_for_as_long_as_it_asked(deploy, offset):
    host = deploy(f"python3 -c '{TIMED_WAIT}'; exec sleep 600", Software(Platform.PYTHON)).hosts[0]
    host.start({}, offset)
    assert 0.5 <= float(wait_for("the wait to end", host.output, PATIENCE)) < 25


def test_a_node_that_waits_for_a_processor_is_known_to_starve(deploy):
    busy = "while :; do :; done"
    host = deploy(f"exec taskset -c {min(os.sched_getaffinity(0))} sh -c '({busy}) & {busy}'").hosts[0]
    host.start({}, 0)
    wait_for("it to starve", lambda: host.starved_seconds() > 0.2, PATIENCE, every=0.05)
