import sys
import time
from types import SimpleNamespace

import pytest

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.driver import Platform, Software
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.ports import ReservedPort
from onemaster.topologies.kinds.shared_folder import SHARED_FILE
from onemaster.topologies.runtimes.local.host import LocalHost
from onemaster.topologies.system import faketime

TELLS_THE_TIME = """
import select, time
while True:
    print(time.time() - time.monotonic(), time.monotonic(), flush=True)
    select.select([], [], [], 0.02)
"""


@pytest.fixture
def host(tmp_path):
    driver = SimpleNamespace(
        command=lambda plan, settings: [sys.executable, "-c", TELLS_THE_TIME],
        software=lambda: Software(Platform.PYTHON),
    )
    port = ReservedPort()
    plan = NodePlan("node", SHARED_FILE, port.address, port.address, tmp_path)
    made = LocalHost(plan, driver, tmp_path / "log", lambda: 0.0)
    yield made
    made.close()
    port.close()


def next_offset(host):
    """Of its wall clock from ours. Its monotonic clock must be ours."""
    since, seen = time.monotonic(), host.output().count("\n")
    wait_for("two more readings", lambda: host.output().count("\n") > seen + 1, 30)
    difference, monotonic = map(float, host.output().split("\n")[seen + 1].split())
    assert since <= monotonic <= time.monotonic()
    return pytest.approx(difference - (time.time() - time.monotonic()), abs=30)


def test_a_step_moves_only_the_wall_clock_adds_to_a_skew_and_outlasts_the_node(host):
    assert host.allow_clock_steps() is None
    host.start({}, 0)
    assert next_offset(host) == 0
    host.step_clock(3600)
    assert next_offset(host) == 3600
    host.step_clock(-7200)
    assert next_offset(host) == -3600
    host.kill()
    host.start({}, 600)
    assert next_offset(host) == -3000


def test_a_node_that_started_unprepared_cannot_be_stepped(host):
    host.start({}, 0)
    host.allow_clock_steps()
    with pytest.raises(HarnessError, match="use_steppable_clocks"):
        host.step_clock(60)


def test_a_step_that_does_not_take_hold_is_an_error(host, monkeypatch):
    host.allow_clock_steps()
    host.start({}, 0)
    monkeypatch.setattr(faketime, "write_offset", lambda file, offset: None)
    with pytest.raises(HarnessError, match="did not move the clock"):
        host.step_clock(3600)


def test_the_caches_library_cannot_step_a_jvm(monkeypatch, tmp_path):
    monkeypatch.setenv("ONEMASTER_CACHE", str(tmp_path))
    monkeypatch.setattr(faketime, "ensure_faketime", lambda: tmp_path / faketime.LIBRARY)
    assert "faketime package" in faketime.why_no_steps(jvm=True)
    assert faketime.why_no_steps(jvm=False) is None
