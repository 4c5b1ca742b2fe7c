"""Reference brokers as real processes."""

import http.client
import json
import sys
import threading
import time

from onemaster.topologies.contracts.ports import ReservedPort, accepts_connections
from onemaster.topologies.system.processes import Process
from support.broker_client import PATIENCE, Client

BROKER = [sys.executable, "-m", "onemaster.broker_ref"]


def eventually(condition, describe=lambda: ""):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"never came true: {describe()}"
        threading.Event().wait(0.01)
    return result


class BrokerNode:
    def __init__(self, folder, name, settings, mutant=None):
        self._ports = ReservedPort(), ReservedPort()
        self.address, self.status_address = (port.address for port in self._ports)
        leased = "dataSource" in settings and settings.get("locker") != "row"
        self.settings = {
            "brokerName": name,
            "listen": f"stomp://{self.address}",
            "statusListen": f"http://{self.status_address}",
            "lockKeepAlivePeriod": 100,
            "lockAcquireSleepInterval": 2000 if leased else 50,
            **settings,
        }
        self._config, self._log = folder / f"{name}.toml", folder / f"{name}.log"
        self._mutant = ["--mutant", mutant] if mutant else []
        self._clients = []
        self.process = None

    def start(self, environment=None):
        lines = [f"{key} = {json.dumps(str(value))}\n" for key, value in self.settings.items()]
        self._config.write_text("".join(lines))
        self.process = Process([*BROKER, "--config", self._config, *self._mutant], self._log, environment)
        return self

    def status(self):
        connection = http.client.HTTPConnection(*self.status_address, timeout=PATIENCE)
        try:
            connection.request("GET", "/")
            return json.load(connection.getresponse())
        except OSError:
            return {}
        finally:
            connection.close()

    def is_open(self):
        return accepts_connections(self.address)

    def await_status(self, **expected):
        eventually(lambda: expected.items() <= self.status().items(), self.process.output)
        return self

    def await_serving(self):
        return self.await_status(state="serving")

    def await_log(self, text, times=1):
        eventually(lambda: self.process.output().count(text) >= times, self.process.output)
        return self

    def client(self, **options):
        self._clients.append(Client(self.address, **options))
        return self._clients[-1]

    def stop(self):
        self.process.terminate()
        return self.exit_code()

    def exit_code(self):
        return self.process.wait(PATIENCE)

    def close(self):
        for client in self._clients:
            client.close()
        if self.process:
            self.process.kill()
        for port in self._ports:
            port.close()


class Nodes:
    """Call it to start a node. No node may end a test with a traceback in its log."""

    def __init__(self, folder):
        self._folder = folder
        self._nodes = []

    def __call__(self, mutant=None, environment=None, **settings):
        self._nodes.append(BrokerNode(self._folder, f"node{len(self._nodes)}", settings, mutant))
        return self._nodes[-1].start(environment)

    def close(self):
        for node in self._nodes:
            node.close()
        for log in self._folder.glob("node*.log"):
            assert "Traceback" not in log.read_text()
