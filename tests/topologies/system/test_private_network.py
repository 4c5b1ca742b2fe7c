import socket
import subprocess
import sys
from contextlib import closing

import pytest

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import ReservedPort, accepts_connections
from onemaster.topologies.system.network.private_network import PrivateNetwork, why_no_namespaces
from onemaster.topologies.system.processes import Process

pytestmark = pytest.mark.namespaces

ECHO = """
import socket, sys
server = socket.create_server(("", int(sys.argv[1])))
while True:
    with server.accept()[0] as connection:
        while data := connection.recv(65536):
            connection.sendall(data)
"""
DIAL = """
import socket, sys
try:
    socket.create_connection((sys.argv[1], int(sys.argv[2])), float(sys.argv[3]))
    print("connected")
except OSError as error:
    print(type(error).__name__)
"""


@pytest.fixture
def port():
    with closing(ReservedPort()) as reserved:
        yield reserved.address


@pytest.fixture
def network(port, tmp_path):
    if obstacle := why_no_namespaces():
        pytest.skip(obstacle)
    with closing(PrivateNetwork({"n-1": [port.port], "n-2": [], "n-3": []}, tmp_path / "log")) as made:
        yield made


@pytest.fixture
def echo(network, port, tmp_path):
    started = []

    def start():
        command = [*network.entering("n-1"), sys.executable, "-c", ECHO, str(port.port)]
        started.append(Process(command, tmp_path / "echo.log"))
        wait_for("the port to open", lambda: accepts_connections(port), 60, started[-1].last_words)
        return started[-1]

    yield start
    for process in started:
        process.kill()


def on(network, host, *command):
    return subprocess.check_output([*network.entering(host), *map(str, command)], text=True).strip()


def test_a_cut_is_silent_spares_the_others_and_the_clients_and_heals(network, port, echo):
    def dial(host, seconds=60):
        return on(network, host, sys.executable, "-c", DIAL, "10.77.0.1", port.port, seconds)

    echo()
    network.cut([("n-2", "n-1")])
    assert (dial("n-2", 0.3), dial("n-3")) == ("TimeoutError", "connected")
    with socket.create_connection(port, 60) as client:
        client.sendall(b"x")
        assert client.recv(1) == b"x"
    network.cut([])
    assert dial("n-2") == "connected"


def test_a_cut_that_loses_other_packets_than_it_was_to_is_an_error(network):
    on(network, "n-3", "sh", "-c", "PATH=$PATH:/usr/sbin; ip route add 10.77.0.1 dev lo")
    with pytest.raises(HarnessError, match=r"lost those of .*'10.77.0.3', '10.77.0.1'"):
        network.cut([("n-1", "n-2")])


def test_a_port_refuses_while_its_node_is_down(network, port, echo):
    assert not accepts_connections(port)
    for _ in range(2):
        echo().kill()
        wait_for("the port to refuse", lambda: not accepts_connections(port), 60)


def test_no_host_has_a_route_out(network):
    routes = on(network, "n-2", "cat", "/proc/self/net/route").splitlines()[1:]
    assert {route.split()[1][2:] for route in routes} == {"004D0A"}  # 10.77.0, and so no default


def test_where_namespaces_are_forbidden_docker_is_named(network):
    run = f"echo 0 >/proc/sys/user/max_user_namespaces; exec {sys.executable} -m onemaster run $@"
    command = ["unshare", "-Ur", "sh", "-ec", run, "sh", "--broker=rabbitmq", "--collect-only"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr) == (4, False)
    assert "replicated needs user namespaces" in done.stderr
    assert "--runtime=docker" in done.stderr
