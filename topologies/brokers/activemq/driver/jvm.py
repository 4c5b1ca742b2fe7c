"""A JVM of the harness's own, through which Python calls JMX and ActiveMQ's classes."""

import logging
import os
import re
import threading
from pathlib import Path
from typing import Any

from py4j.java_gateway import GatewayParameters, JavaGateway, find_jar_path

from onemaster.core.errors import HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.system.processes import Process, scratch_folder

LIGHT_FLAGS = (
    "-XX:TieredStopAtLevel=1",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-Djava.net.preferIPv4Stack=true",
)

_START_SECONDS = 120
# Without these, a call to a paused node would wait for as long as the pause lasts.
_RMI_TIMEOUTS = ("sun.rmi.transport.tcp.responseTimeout", "sun.rmi.transport.tcp.handshakeTimeout")
_RMI_MILLISECONDS = 1000
_PORT_AND_TOKEN = re.compile(r"^(\d+)\n(\S+)\n", re.MULTILINE)


class Jvm:
    """It starts on first use, listens on loopback, and obeys only the holder of its token."""

    def __init__(self, java: Path, class_path: str) -> None:
        self._command = [
            str(java),
            "-Xmx64m",
            *LIGHT_FLAGS,
            *(f"-D{name}={_RMI_MILLISECONDS}" for name in _RMI_TIMEOUTS),
            *("-cp", f"{find_jar_path()}{os.pathsep}{class_path}"),
            *("py4j.GatewayServer", "--enable-auth", "0"),
        ]
        self._mutex = threading.Lock()
        self._started: tuple[Process, JavaGateway] | None = None

    @property
    def gateway(self) -> Any:
        with self._mutex:
            self._started = self._started or self._start()
            return self._started[1]

    def close(self) -> None:
        if self._started:
            process, gateway = self._started
            gateway.shutdown()
            process.kill()
            self._started = None

    def _start(self) -> tuple[Process, JavaGateway]:
        logging.getLogger("py4j").setLevel(
            logging.CRITICAL
        )  # it logs each Java exception that it also raises
        process = Process(self._command, scratch_folder("jvm") / "log")

        def announced() -> re.Match[str] | None:
            if not process.running:
                raise HarnessError(f"the JVM that reads JMX did not start: {process.last_words()}")
            return _PORT_AND_TOKEN.search(process.output())

        port, token = wait_for(
            "the JVM that reads JMX", announced, _START_SECONDS, process.last_words
        ).groups()
        return process, JavaGateway(gateway_parameters=GatewayParameters(port=int(port), auth_token=token))
