"""A real ActiveMQ with the logging plugin, and just enough STOMP to drive it one receipt at a time."""

import os
import socket
import subprocess
from collections import deque
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import pytest

from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import ReservedPort, accepts_connections
from onemaster.topologies.system.java import ensure_java

HOME = Path(os.environ.get("ACTIVEMQ_HOME", "/usr/share/activemq"))
CONFIG = """<beans xmlns="http://www.springframework.org/schema/beans"
  xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:schemaLocation="http://www.springframework.org/schema/beans
    http://www.springframework.org/schema/beans/spring-beans.xsd
    http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" brokerName="b" useJmx="false"
    dataDirectory="{store}">
    <persistenceAdapter><kahaDB directory="{store}" journalMaxFileLength="1mb"/></persistenceAdapter>
    <plugins><loggingBrokerPlugin logAll="true"/></plugins>
    <transportConnectors><transportConnector uri="stomp://{address}"/></transportConnectors>
  </broker>
</beans>
"""
LOGGING = """log4j.rootLogger=INFO, file
log4j.appender.file=org.apache.log4j.FileAppender
log4j.appender.file.file={log}
log4j.appender.file.encoding=UTF-8
log4j.appender.file.layout=org.apache.log4j.PatternLayout
log4j.appender.file.layout.ConversionPattern=%d | %-5p | %m | %c | %t%n
"""


@contextmanager
def activemq(base, store, log):
    """Yields its address, and kills it without warning, so that the log ends where the test does."""
    if not (HOME / "bin/activemq.jar").exists():
        pytest.skip("needs ActiveMQ: apt-get install activemq, or set ACTIVEMQ_HOME")
    port = ReservedPort()
    conf = base / "conf"
    conf.mkdir(parents=True)
    (conf / "activemq.xml").write_text(CONFIG.format(store=store, address=port.address))
    (conf / "log4j.properties").write_text(LOGGING.format(log=log))
    places = {"home": HOME, "base": base, "conf": conf, "data": base / "data", "classpath": conf}
    command = [ensure_java() / "bin/java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    command += ["-Djava.net.preferIPv4Stack=true", *(f"-Dactivemq.{k}={v}" for k, v in places.items())]
    command += ["-jar", HOME / "bin/activemq.jar", "start", f"xbean:file:{conf}/activemq.xml"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as broker:
        try:
            wait_for("ActiveMQ to listen", lambda: accepts_connections(port.address), 120, every=0.1)
            yield port.address
        finally:
            broker.kill()
            port.close()


class Client:
    def __init__(self, address, **headers):
        self.socket = socket.create_connection(address, timeout=60)
        self.stream = self.socket.makefile("rb")
        self.messages = deque()
        self.receipts = count()
        self.write("CONNECT", {"accept-version": "1.2", "host": "b", **headers})
        assert self.read()[0] == "CONNECTED"

    def write(self, command, headers, body=""):
        escapes = str.maketrans({"\\": r"\\", "\n": r"\n", ":": r"\c"})
        lines = "".join(f"{key}:{str(value).translate(escapes)}\n" for key, value in headers.items())
        self.socket.sendall(f"{command}\n{lines}\n{body}\0".encode())

    def read(self):
        frame = bytearray()
        while (byte := self.stream.read(1)) != b"\0":
            assert byte, "the broker closed the connection"
            frame += byte
        command, *lines = frame.decode().lstrip("\n").partition("\n\n")[0].split("\n")
        return command, {key: value.replace(r"\c", ":") for key, value in (x.split(":", 1) for x in lines)}

    def request(self, command, body="", **headers):
        self.write(command, {**headers, "receipt": next(self.receipts)}, body)
        while (frame := self.read())[0] != "RECEIPT":
            assert frame[0] == "MESSAGE", frame
            self.messages.append(frame[1])

    def send(self, destination, order, body="a | b\nc, messageId = x} | d", **headers):
        self.request("SEND", body, destination=destination, persistent="true", order=order, **headers)

    def subscribe(self, destination, **headers):
        self.request("SUBSCRIBE", destination=destination, id=destination, ack="client-individual", **headers)

    def receive(self):
        return self.messages.popleft() if self.messages else self.read()[1]

    def close(self):
        self.request("DISCONNECT")
        self.stream.close()
        self.socket.close()
