"""What the broker benchmarks share: the two brokers as processes, and one light STOMP client."""

import os
import selectors
import shutil
import socket
import sys
import time
from pathlib import Path

from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import Address, ReservedPort, accepts_connections
from onemaster.topologies.system.processes import Process, scratch_folder

BODY = bytes(range(256)) * 4
SEND = b"SEND\ndestination:/queue/bench\npersistent:true\nreceipt:r\ncontent-length:1024\n\n%b\0" % BODY
PATIENCE = 120.0

_ACTIVEMQ_HOME = Path(os.environ.get("ACTIVEMQ_HOME", "/usr/share/activemq"))
# KahaDB's defaults, which sync every write before its receipt.
_ACTIVEMQ_XML = """<beans xmlns="http://www.springframework.org/schema/beans"
  xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:schemaLocation="http://www.springframework.org/schema/beans
    http://www.springframework.org/schema/beans/spring-beans.xsd
    http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" advisorySupport="false"
      dataDirectory="{folder}/data">
    <persistenceAdapter><kahaDB directory="{folder}/data/kahadb"/></persistenceAdapter>
    <transportConnectors><transportConnector uri="stomp://{address}"/></transportConnectors>
  </broker>
</beans>
"""


class BrokerProcess:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = scratch_folder(name)
        self._port = ReservedPort()
        self.address = self._port.address
        self.process: Process

    def launch(self, command: list[str]) -> None:
        self.process = Process(command, self.folder / "broker.log")

    def await_open(self) -> None:
        wait_for(
            f"{self.name} to serve",
            lambda: accepts_connections(self.address) or not self.process.running,
            PATIENCE,
            self.process.last_words,
        )
        if not self.process.running:
            raise SystemExit(f"{self.name} did not start: {self.process.last_words()}")

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def close(self) -> None:
        self.process.kill()
        self._port.close()
        shutil.rmtree(self.folder)


class Reference(BrokerProcess):
    def __init__(self) -> None:
        super().__init__("reference")

    def start(self) -> None:
        flags = ["--data-dir", f"{self.folder}/data", "--listen", f"stomp://{self.address}"]
        self.launch([sys.executable, "-m", "onemaster.broker_ref", *flags])
        self.await_open()


class ActiveMq(BrokerProcess):
    def __init__(self) -> None:
        super().__init__("activemq")

    def start(self) -> None:
        jar = _ACTIVEMQ_HOME / "bin" / "activemq.jar"
        if not jar.exists() or not shutil.which("java"):
            raise SystemExit(f"this needs java and {jar}: install Debian's activemq, or set ACTIVEMQ_HOME")
        config = self.folder / "activemq.xml"
        config.write_text(_ACTIVEMQ_XML.format(folder=self.folder, address=self.address))
        places = [f"-Dactivemq.{name}={self.folder}" for name in ("base", "conf", "data")]
        java = ["java", "-Xmx1g", "-Djava.net.preferIPv4Stack=true", f"-Dactivemq.home={_ACTIVEMQ_HOME}"]
        self.launch([*java, *places, "-jar", str(jar), "start", f"xbean:file:{config}"])
        self.await_open()


def connect(address: Address) -> socket.socket:
    connection = socket.create_connection(address, PATIENCE)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(b"CONNECT\naccept-version:1.2\nhost:localhost\n\n\0")
    greeting = b""
    while b"\0" not in greeting:
        greeting += receive(connection)
    return connection


def receive(connection: socket.socket) -> bytes:
    data = connection.recv(65536)
    if not data or b"ERROR\n" in data:
        raise SystemExit(f"the broker ended a connection: {data[:200]!r}")
    return data


def confirmed_per_second(address: Address, connections: int, seconds: float) -> float:
    """Each connection sends again only when it has the receipt for its last send."""
    links = [connect(address) for _ in range(connections)]
    with selectors.DefaultSelector() as selector:
        began = time.perf_counter()
        for link in links:
            selector.register(link, selectors.EVENT_READ, link)
            link.sendall(SEND)
        confirmed = 0
        while selector.get_map():
            ready = selector.select(PATIENCE)
            if not ready:
                raise SystemExit(f"no receipt came for {PATIENCE:.0f} s")
            for key, _ in ready:
                if b"\0" in receive(key.data):
                    confirmed += 1
                    if time.perf_counter() - began < seconds:
                        key.data.sendall(SEND)
                    else:
                        selector.unregister(key.data)
        elapsed = time.perf_counter() - began
    for link in links:
        link.close()
    return confirmed / elapsed
