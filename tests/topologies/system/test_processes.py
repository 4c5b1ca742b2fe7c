import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import ReservedPort, accepts_connections
from onemaster.topologies.system import faketime
from onemaster.topologies.system.file_leases import opening_blocked
from onemaster.topologies.system.processes import Process
from support.process_table import is_alive

OWNER = """
import sys
from onemaster.topologies.system.processes import Process, scratch_folder
folder = scratch_folder("owned")
busy, frozen = (Process(["sleep", "600"], folder / "log") for _ in range(2))
frozen.pause()
print(folder, busy.pid, frozen.pid, flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize("ending", ["kill", "exit"])
def test_children_and_scratch_folders_end_with_their_owner(ending):
    with subprocess.Popen(
        [sys.executable, "-c", OWNER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as owner:
        folder, *pids = owner.stdout.readline().decode().split()
        assert all(map(is_alive, pids))
        if ending == "kill":
            owner.kill()
    wait_for("the children to end", lambda: not any(map(is_alive, pids)), 30)
    wait_for("the folder to go", lambda: not Path(folder).exists(), 30)


def test_pausing_a_dead_process_is_an_error_that_quotes_it(tmp_path):
    process = Process(["echo", "goodbye"], tmp_path / "log")
    assert process.wait(30) == 0
    with pytest.raises(HarnessError, match="goodbye"):
        process.pause()


def test_a_wait_says_what_it_last_saw():
    with pytest.raises(HarnessError, match="for the moon; last seen: clouds"):
        wait_for("the moon", lambda: None, 0.01, lambda: "clouds")


def test_a_reserved_port_refuses_clients_and_strangers_but_lets_a_server_listen():
    port = ReservedPort()
    assert not accepts_connections(port.address)
    with socket.socket() as stranger, pytest.raises(OSError, match="in use"):
        stranger.bind(port.address)
    with socket.create_server(port.address):
        assert accepts_connections(port.address)
    port.close()


@pytest.mark.parametrize("offset", [3600, -3600])
def test_skew_moves_the_wall_clock_and_not_the_monotonic_one(tmp_path, offset):
    faketime.verify_offset(offset, tmp_path / "date.log")
    code = "import time; print(time.time(), time.monotonic())"
    process = Process([sys.executable, "-c", code], tmp_path / "log", faketime.skewed_environment(offset))
    process.wait(60)
    wall, monotonic = map(float, process.output().split())
    assert wall == pytest.approx(time.time() + offset, abs=120)
    assert monotonic == pytest.approx(time.monotonic(), abs=120)


def test_a_skew_that_does_not_take_hold_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(faketime, "skewed_environment", lambda offset: {})
    with pytest.raises(HarnessError, match="did not move"):
        faketime.verify_offset(3600, tmp_path / "date.log")


def test_a_held_file_blocks_its_opener_until_it_is_let_go(tmp_path):
    (store := tmp_path / "store").write_text("content")
    with opening_blocked([store]) as someone_waits:
        assert not someone_waits()
        reader = Process(["cat", store], tmp_path / "log")
        wait_for("cat to open the file", someone_waits, 30)
        assert reader.running
    reader.wait(30)
    assert reader.output() == "content"
