"""Writes one node's activemq.xml."""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from onemaster.topologies.brokers.activemq.driver.dialects import DIALECTS
from onemaster.topologies.brokers.activemq.driver.installation import Installation
from onemaster.topologies.brokers.activemq.driver.pair import join_pair
from onemaster.topologies.brokers.activemq.driver.settings import (
    HANDLER,
    NODE,
    SCHEDULER_PLACE,
    SESSION_TIMEOUT,
    SOCKET_TIMEOUT,
    Owner,
    owned_by,
)
from onemaster.topologies.contracts.database import DatabaseLogin
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import KEEP_ALIVE, Settings

_SPRING = "http://www.springframework.org/schema/beans"
_ACTIVEMQ = "http://activemq.apache.org/schema/core"
_POOL_SIZE = "64"


def session_seconds(settings: Settings) -> int:
    """After how much silence the database frees a row lock: by default, once its holder has noticed."""
    noticed = int(settings[KEEP_ALIVE]) + int(settings[SOCKET_TIMEOUT]) + 1000
    return math.ceil(int(settings.get(SESSION_TIMEOUT, noticed)) / 1000)


class Configuration:
    def __init__(self, installation: Installation, plan: NodePlan, settings: Settings) -> None:
        self._installation = installation
        self._plan = plan
        self._settings = {name: value.replace(NODE, plan.name) for name, value in settings.items()}

    def as_xml(self, first_beans: Iterable[Element] = ()) -> str:
        beans = Element(
            "beans",
            {
                "xmlns": _SPRING,
                "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
                "xsi:schemaLocation": f"{_SPRING} {_SPRING}/spring-beans.xsd "
                f"{_ACTIVEMQ} {_ACTIVEMQ}/activemq-core.xsd",
            },
        )
        beans.extend(first_beans)
        if login := self._plan.database:
            beans.append(self._data_source("store", login, None))
            if self._plan.topology.has(Trait.ROW_LOCK):
                beans.append(self._data_source("lock", login, session_seconds(self._settings)))
        beans.append(self._broker())
        indent(beans)
        return tostring(beans, "unicode") + "\n"

    def _broker(self) -> Element:
        plan = self._plan
        broker = Element("broker", {"xmlns": _ACTIVEMQ, **self._of(Owner.BROKER), **self._folders()})
        SubElement(SubElement(broker, HANDLER), self._settings[HANDLER], self._of(Owner.HANDLER))
        if self._settings[SCHEDULER_PLACE] == "memory":
            SubElement(SubElement(broker, "jobSchedulerStore"), "inMemoryJobSchedulerStore")
        SubElement(SubElement(broker, "managementContext"), "managementContext", createConnector="false")
        if plan.peers:
            peers = ",".join(f"tcp://{peer}" for peer in plan.peers)
            SubElement(SubElement(broker, "networkConnectors"), "networkConnector", uri=f"static:({peers})")
        SubElement(broker, "persistenceAdapter").append(self._adapter())
        # A network connector speaks OpenWire, and `auto` takes that on the same port as STOMP.
        scheme = "auto" if plan.peers or plan.protocols != {"stomp"} else "stomp"
        uri = f"{scheme}://{plan.client}?transport.tcpNoDelay=true"
        if "amqp" in plan.protocols:  # by default the drain, over STOMP, would get each message still encoded
            uri += "&wireFormat.amqp.transformer=jms"
        SubElement(SubElement(broker, "transportConnectors"), "transportConnector", name="clients", uri=uri)
        if plan.topology.has(Trait.PAIR):
            join_pair(broker, plan, self._settings)
        return broker

    def _folders(self) -> dict[str, str]:
        plan, place = self._plan, self._settings[SCHEDULER_PLACE]
        own = plan.private_folder / "data"
        shared = plan.data_folder or plan.side_folder or own
        folders = {"dataDirectory": shared if place == "by-name" else own, "tmpDataDirectory": own / "tmp"}
        if plan.scheduler_folder or place == "shared":
            folders["schedulerDirectory"] = plan.scheduler_folder or shared / "scheduler"
        return {name: str(folder) for name, folder in folders.items()}

    def _adapter(self) -> Element:
        topology = self._plan.topology
        if topology.has(Trait.PAIR):  # the store is the node's own, so its lock decides nothing
            return Element("kahaDB", directory=str(self._plan.data_folder))
        if self._plan.database is None:
            adapter = Element("kahaDB", {"directory": str(self._plan.data_folder), **self._of(Owner.ADAPTER)})
            locker = "shared-file-locker"
        else:
            sources = {"dataSource": "#store"} | ({} if topology.leased else {"lockDataSource": "#lock"})
            adapter = Element("jdbcPersistenceAdapter", {**sources, **self._of(Owner.ADAPTER)})
            SubElement(SubElement(adapter, "adapter"), DIALECTS[self._installation.database].adapter_element)
            locker = "lease-database-locker" if topology.leased else "database-locker"
        SubElement(SubElement(adapter, "locker"), locker, self._of(Owner.LOCKER))
        return adapter

    def _data_source(self, name: str, login: DatabaseLogin, idle_seconds: int | None) -> Element:
        jdbc = self._installation.database_jars
        assert jdbc
        dialect = DIALECTS[self._installation.database]
        options = dialect.url_options(int(self._settings[SOCKET_TIMEOUT]), idle_seconds)
        properties = {
            "driverClassName": jdbc.driver_class,
            "url": f"jdbc:{jdbc.scheme}://{login.address}/{login.schema}?{options}",
            "username": login.user,
            "password": login.password,
            "maxTotal" if "dbcp2" in jdbc.pool_class else "maxActive": _POOL_SIZE,
            "maxIdle": _POOL_SIZE,
            "testOnBorrow": "false",
        }
        bean = Element("bean", {"id": name, "class": jdbc.pool_class, "destroy-method": "close"})
        for key, value in properties.items():
            SubElement(bean, "property", name=key, value=value)
        return bean

    def _of(self, owner: Owner) -> dict[str, str]:
        return owned_by(owner, self._plan.topology, self._settings)
