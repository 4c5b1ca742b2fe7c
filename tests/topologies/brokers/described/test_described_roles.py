"""The three ways of reading a node's role."""

import http.server
import sys
import threading

import pytest

from onemaster.topologies.contracts.driver import RoleReport
from onemaster.topologies.contracts.ports import LOOPBACK, Address, ReservedPort
from support.driver_files import SMALL, plan_in, small_driver
from support.process_table import is_alive

MASTER, SLAVE = RoleReport(slave=False), RoleReport(slave=True)


@pytest.mark.parametrize(
    ("log", "role"),
    [
        ("starting\n", None),
        ("now slave\nnow master\n", MASTER),
        ("now slave\nnow master\nnow slave\n", SLAVE),
        ("now slave\ncaught up\n", RoleReport(slave=True, in_sync=True)),
    ],
)
def test_the_latest_line_of_the_log_decides(tmp_path, log, role):
    driver = small_driver(tmp_path, role=SMALL["role"] | {"in_sync": "^caught up$", "has_won": "now m"})
    assert driver.role(plan_in(tmp_path), lambda: log) == role
    assert driver.has_won(log) is ("master" in log)


def test_a_pattern_that_is_part_of_the_other_does_not_outvote_it(tmp_path):
    driver = small_driver(tmp_path, role={"from": "log", "master": "active", "slave": "inactive"})
    roles = [driver.role(plan_in(tmp_path), lambda log=log: log) for log in ("is inactive", "is active")]
    assert roles == [SLAVE, MASTER]


class Health(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(503 if (self.path, self.headers["Authorization"]) == ("/up", "key") else 404)
        self.end_headers()


def test_a_status_code_can_tell_the_role_and_a_closed_port_tells_nothing(tmp_path):
    role = {"from": "http", "path": "/up", "headers": {"Authorization": "key"}, "timeout": 10_000}
    role |= {"master": "^HTTP 200", "slave": "^HTTP 503"}
    driver = small_driver(tmp_path, role=role, command=[*SMALL["command"], "{{ status.port }}"])
    with http.server.HTTPServer((LOOPBACK, 0), Health) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        assert driver.role(plan_in(tmp_path, status=Address(*server.server_address)), str) == SLAVE
    closed = ReservedPort()
    assert driver.role(plan_in(tmp_path, status=closed.address), str) is None
    closed.close()


def asking(folder, program, timeout):
    command = [sys.executable, "-ISc", program, "{{ node.name }}"]
    role = {"from": "command", "command": command, "timeout": timeout}
    return small_driver(folder, role=role | {"master": "broker-2 rules", "slave": "waits"})


def test_a_commands_output_counts_whatever_its_exit_code(tmp_path):
    driver = asking(tmp_path, "import sys; print(sys.argv[1], 'rules'); sys.exit(3)", 10_000)
    assert driver.role(plan_in(tmp_path), str) == MASTER


def test_a_command_that_hangs_is_ended_and_tells_nothing(tmp_path):
    note = tmp_path / "pid"
    program = (
        f"import os, signal; os.symlink(str(os.getpid()), '{note}'); os.write(1, b'waits'); signal.pause()"
    )
    assert asking(tmp_path, program, 2000).role(plan_in(tmp_path), str) is None
    assert not is_alive(note.readlink())
