"""Opens a node's JMX port, and reads its `Slave` attribute there."""

import secrets
import threading
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

from py4j.protocol import Py4JError, Py4JJavaError

from onemaster.core.errors import HarnessError
from onemaster.topologies.brokers.activemq.driver.jvm import Jvm
from onemaster.topologies.contracts.ports import Address, accepts_connections

_USER = "onemaster"
_PREFIX = "com.sun.management.jmxremote"
_OPEN = "sun.management.jmxremote.ConnectorBootstrap.startRemoteConnectorServer"
_OPENED = "onemaster.jmx"
_BROKERS = ("org.apache.activemq:type=Broker,brokerName=*", "org.apache.activemq:Type=Broker,BrokerName=*")


def agent_flags(address: Address) -> list[str]:
    return [
        f"-Djava.rmi.server.hostname={address.host}",
        "--add-modules=jdk.management.agent",
        "--add-exports=jdk.management.agent/sun.management.jmxremote=ALL-UNNAMED",
    ]


def _bean(name: str, kind: str) -> Element:
    return Element("bean", {"id": name, "class": f"org.springframework.beans.factory.config.{kind}"})


def _call(name: str, method: str, *arguments: str | Element) -> Element:
    bean = _bean(name, "MethodInvokingFactoryBean")
    SubElement(bean, "property", name="staticMethod", value=method)
    listed = SubElement(SubElement(bean, "property", name="arguments"), "list")
    for argument in arguments:
        if isinstance(argument, str):
            SubElement(listed, "value").text = argument
        else:
            listed.append(argument)
    return bean


class Jmx:
    def __init__(self, jvm: Jvm) -> None:
        self._jvm = jvm
        self._password = secrets.token_hex(12)
        self._mutex = threading.Lock()
        self._sessions: dict[Address, _Session] = {}

    def agent_beans(self, address: Address, folder: Path) -> list[Element]:
        """Spring beans, because the JVM's own flags would also open a port on every interface."""
        logins = {"password": self._password, "access": "readonly"}
        for name, word in logins.items():
            (file := folder / f"jmx.{name}").touch(0o600)
            file.write_text(f"{_USER} {word}\n")
        options = {"host": address.host, "rmi.port": str(address.port), "ssl": "false"}
        options |= {
            "password.toHashes": "false",
            **{f"{each}.file": f"{folder}/jmx.{each}" for each in logins},
        }
        holder = _bean("jmxOptions", "PropertiesFactoryBean")
        entries = SubElement(SubElement(holder, "property", name="properties"), "props")
        for key, value in options.items():
            SubElement(entries, "prop", key=f"{_PREFIX}.{key}").text = value
        # A demoted broker reads its file again in the same JVM, where the port is already open. By then a
        # system property names a method that does nothing. Spring's expressions are broken in 5.15.11.
        filler = _bean("jmxOnce", "PropertyPlaceholderConfigurer")
        SubElement(filler, "property", name="placeholderPrefix", value="once{")
        opener = _call(
            "jmx", f"once{{{_OPENED}:{_OPEN}}}", str(address.port), Element("ref", bean="jmxOptions")
        )
        marker = _call("jmxOpened", "java.lang.System.setProperty", _OPENED, "java.util.Objects.equals")
        return [holder, filler, opener, marker]

    def slave(self, address: Address) -> bool | None:
        """None if the node does not answer, or has no broker at the moment."""
        with self._mutex:
            session = self._sessions.pop(address, None)
        try:
            if session is None and not accepts_connections(address):
                return None
            session = session or _Session(self._jvm.gateway, address, self._password)
            slave = session.slave()
        except Py4JJavaError:
            return None
        except Py4JError as error:
            raise HarnessError(f"the JVM that reads JMX failed: {error}") from error
        with self._mutex:
            self._sessions[address] = session
        return slave

    def forget(self, address: Address) -> None:
        with self._mutex:
            self._sessions.pop(address, None)


class _Session:
    def __init__(self, gateway: Any, address: Address, password: str) -> None:
        java = gateway.jvm
        credentials = gateway.new_array(java.java.lang.String, 2)
        credentials[0], credentials[1] = _USER, password
        environment = java.java.util.HashMap()
        environment.put("jmx.remote.credentials", credentials)
        environment.put("jmx.remote.x.client.connection.check.period", "0")  # or each leaves a thread behind
        url = java.javax.management.remote.JMXServiceURL(f"service:jmx:rmi:///jndi/rmi://{address}/jmxrmi")
        connector = java.javax.management.remote.JMXConnectorFactory.connect(url, environment)
        self._server = connector.getMBeanServerConnection()
        self._patterns = [java.javax.management.ObjectName(each) for each in _BROKERS]
        self._broker = None

    def slave(self) -> bool | None:
        if self._broker is None:
            names = (
                name for each in self._patterns for name in self._server.queryNames(each, None).toArray()
            )
            self._broker = next(names, None)
        return None if self._broker is None else bool(self._server.getAttribute(self._broker, "Slave"))
