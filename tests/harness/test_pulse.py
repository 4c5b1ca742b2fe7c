import time
from types import SimpleNamespace

import pytest

from onemaster.fixtures.cluster import monitors
from onemaster.fixtures.recorder import Clock, Recorder
from onemaster.reports.checks.evidence import Evidence


def waiting(share):
    return lambda: share * time.monotonic()


@pytest.mark.parametrize(
    ("node", "store", "at_least"),
    [(0.5, 0, 0.4), (0, 0.5, 0.4), (0.4, 0.4, 0.7)],
    ids=["node", "store", "both"],
)
def test_short_waits_of_a_node_and_of_its_store_add_up(tmp_path, node, store, at_least):
    recorder = Recorder(tmp_path / "history", Clock(), {})
    host = SimpleNamespace(name="A", starved_seconds=waiting(node), store_starved_seconds=waiting(store))
    pulse = monitors.PulseMonitor([host], recorder, scale=0.5)
    pulse.step()
    since, seen = recorder.clock.now(), len(recorder.events())
    for _ in range(3):
        pulse.step()
    until = recorder.clock.now()
    recorder.close()
    assert Evidence(recorder.events()[seen:]).lag_within(since, until) > at_least * (until - since)


def test_a_slow_disk_is_overload_too(tmp_path, monkeypatch):
    recorder = Recorder(tmp_path / "history", Clock(), {})
    host = SimpleNamespace(name="A", starved_seconds=waiting(0), store_starved_seconds=waiting(0))
    monkeypatch.setattr(monitors.os, "fdatasync", lambda descriptor: time.sleep(0.3))
    monitors.PulseMonitor([host], recorder, scale=0.5).step()
    recorder.close()
    assert Evidence(recorder.events()).lag_within(recorder.origin, recorder.clock.now()) >= 300_000
