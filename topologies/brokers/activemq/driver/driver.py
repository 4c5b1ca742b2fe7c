"""What the harness must be told about ActiveMQ Classic."""

import re
from collections.abc import Callable, Collection
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Self

from onemaster.topologies.brokers.activemq.driver import settings as known
from onemaster.topologies.brokers.activemq.driver.advice import advise
from onemaster.topologies.brokers.activemq.driver.amqp_jars import find_amqp_jars, install_amqp_jars
from onemaster.topologies.brokers.activemq.driver.class_archive import ClassArchive
from onemaster.topologies.brokers.activemq.driver.configuration import Configuration, session_seconds
from onemaster.topologies.brokers.activemq.driver.database_jars import (
    DRIVERS,
    find_xa_jars,
    install_database_jars,
    install_xa_jars,
)
from onemaster.topologies.brokers.activemq.driver.installation import Installation
from onemaster.topologies.brokers.activemq.driver.jmx import Jmx, agent_flags
from onemaster.topologies.brokers.activemq.driver.jvm import Jvm
from onemaster.topologies.brokers.activemq.driver.launch import java_arguments
from onemaster.topologies.brokers.activemq.driver.tables import create_tables
from onemaster.topologies.contracts.driver import Driver, Platform, RoleReport, Software
from onemaster.topologies.contracts.features import Feature, Features, Trait
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LOCK_INTERVAL, Settings, Timings, Topology
from onemaster.topologies.kinds.shared_folder import SHARED_FILE
from onemaster.topologies.system import java

_RECOVERY_SECONDS = 8.0
_STARTUP_SECONDS = 90.0
_WITHOUT_PAIRS = (5, 8)
_WITH_CHECKED_FILE_LOCKS = (5, 9)
# Each writes a message to its new place and then removes it from the old, so a fault between leaves two.
_MOVED_IN_TWO_STEPS = frozenset({Feature.SCHEDULING, Feature.REJECTION, Feature.EXPIRY})
# A subscriber's ack is confirmed before it is written, so any kill may undo the last.
_UNSYNCED_IN_KAHADB = frozenset({Feature.DURABLE_SUBSCRIPTIONS})
# Before these, a STOMP COMMIT acked its messages twice, and a header's carriage return was not unescaped.
_REFUSED = frozenset({Feature.TRANSACTED_REJECTION})  # "Poison ack cannot be transacted"
_MENDED_IN = {Feature.TRANSACTED_ACKS: (5, 15, 1), Feature.HEADERS: (5, 16, 4)}
_ATTACHED = re.compile(r"Slave connection between .* has been established")
_WON_THE_DATABASE = re.compile(r"Becoming the master on|becoming master with lease")


class ActiveMqDriver(Driver):
    name = "activemq"
    databases = tuple(DRIVERS)
    protocols = ("stomp", "openwire", "amqp")
    protocol_caveats: ClassVar = {
        "amqp": ["replaced: the AMQP connector's transformer, with jms. The default, native, is not tested"]
    }
    has_network_connectors = True
    index_files = ("db.data", "db.redo")
    expectations: Path | None = Path(__file__).with_name("expectations.toml")

    def __init__(self, installation: Installation, from_the_users_file: Settings) -> None:
        self.version = installation.version
        self.client_home = installation.home
        self._has_no_scheduler = from_the_users_file.get("schedulerSupport") == "false"
        self._installation = installation
        self._schemas: set[str] = set()

    def upgrading_to(self, later: "ActiveMqDriver") -> Self:
        later._schemas = self._schemas  # the first release makes the tables, and the later finds them
        self.upgrade_to = later
        return self

    def cannot_run(self, topology: Topology) -> str | None:
        release = self._installation.release
        if not topology.has(Trait.ONE_MASTER):
            return super().cannot_run(topology)
        if topology.has(Trait.PAIR) and release >= _WITHOUT_PAIRS:
            return f"left ActiveMQ in 5.8, and this is {self.version}: give a 5.7 with --activemq-home"
        if topology.has(Trait.SHARED_FOLDER) and release < _WITH_CHECKED_FILE_LOCKS:
            return f"needs KahaDB's {KEEP_ALIVE}, which came in 5.9, and this is {self.version}"
        return None

    def use_database(self, name: str) -> None:
        self._installation.use_database(name)

    def use_protocols(self, names: Collection[str]) -> None:
        self._installation.serves_amqp = "amqp" in names
        self._installation.serves_xa = "openwire" in names

    def prepare(self, topology: Topology, say: Callable[[str], None]) -> None:
        self._installation.install(say)
        if not java.find_java(self._installation.least_java):
            say("installing Java into the user's cache, once")
        if topology.has(Trait.DATABASE) and not self._installation.database_jars:
            say("installing a JDBC driver and a connection pool into the user's cache, once")
            install_database_jars(self._installation.database)
        if topology.has(Trait.DATABASE) and self._installation.borrows_jaxb and not find_xa_jars():
            say("installing JAXB into the user's cache, once")
            install_xa_jars()
        if self._installation.borrows_amqp and not find_amqp_jars(version := self._installation.version):
            say("installing ActiveMQ's AMQP module into the user's cache, once")
            install_amqp_jars(version)
        settings = self.default_settings(SHARED_FILE, 1)
        ClassArchive(self._installation, self._java).ensure(lambda plan: self._launch(plan, settings))

    def software(self) -> Software:
        return Software(Platform.JAVA, tuple(dict.fromkeys(jar.parent for jar in self._installation.jars)))

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        return {
            **known.safest_settings(topology, scale),
            **known.of_release(self._installation.release, topology),
        }

    def settings_for(self, requirement: str, topology: Topology) -> Settings:
        return known.settings_for(requirement, topology, self._installation.release)

    def enabling(self, feature: str) -> Settings:
        return known.SCHEDULER if feature == Feature.SCHEDULING else {}

    def features(self, topology: Topology, settings: Settings) -> Features:
        schedules = settings.get("schedulerSupport") == "true" and not self._has_no_scheduler
        offered = frozenset(Feature) - _REFUSED - (set() if schedules else {Feature.SCHEDULING})
        apart = _MOVED_IN_TWO_STEPS | (_UNSYNCED_IN_KAHADB if topology.has(Trait.SHARED_FOLDER) else set())
        apart |= {feature for feature, mended in _MENDED_IN.items() if self._installation.release < mended}
        return Features(offered, apart=offered if topology.has(Trait.PAIR) else apart)

    def small_segments(self, topology: Topology) -> Settings:
        if not topology.has(Trait.SHARED_FOLDER):
            return {}
        return {"journalMaxFileLength": "32kb", "checkpointInterval": "100", "cleanupInterval": "100"}

    def timings(self, topology: Topology, settings: Settings, scale: float) -> Timings:
        return Timings(
            topology,
            keep_alive=int(settings[KEEP_ALIVE]) / 1000,
            lock_interval=int(settings[LOCK_INTERVAL]) / 1000,
            silence=_silence(topology, settings),
            recovery=_RECOVERY_SECONDS * scale,
            startup=_STARTUP_SECONDS * scale,
            scale=scale,
        )

    def validate_settings(self, topology: Topology, settings: Settings, scale: float) -> None:
        known.verify(settings)

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        self._jvm.gateway  # noqa: B018  now, so that its start is not taken for a slow answer of the node
        if plan.database and plan.database.schema not in self._schemas:
            create_tables(self._jvm, plan.database)
            self._schemas.add(plan.database.schema)
        self._jmx.forget(plan.status)
        return self._launch(plan, settings)

    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        if (slave := self._jmx.slave(plan.status)) is None:
            return None
        return RoleReport(slave, in_sync=bool(plan.master and slave and _ATTACHED.search(output())))

    def has_won(self, output: str) -> bool:
        return bool(_WON_THE_DATABASE.search(output))

    def advice(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        return advise(self._installation, topology, requirement, settings)

    def close(self) -> None:
        if "_jvm" in vars(self):
            self._jvm.close()

    def _launch(self, plan: NodePlan, settings: Settings) -> list[str]:
        agent = self._jmx.agent_beans(plan.status, plan.private_folder)
        xml = Configuration(self._installation, plan, settings).as_xml(agent)
        if plan.in_container:
            program = ["java"]
        else:
            program = [str(self._java), *ClassArchive(self._installation, self._java).flags]
        arguments = java_arguments(self._installation, plan.private_folder, xml)
        return [*program, *agent_flags(plan.status), *arguments]

    @cached_property
    def _java(self) -> Path:
        return java.ensure_java(self._installation.least_java) / "bin/java"

    @cached_property
    def _jvm(self) -> Jvm:
        return Jvm(self._java, self._installation.class_path)

    @cached_property
    def _jmx(self) -> Jmx:
        return Jmx(self._jvm)


def _silence(topology: Topology, settings: Settings) -> float:
    if topology.has(Trait.PAIR):  # OpenWire looks once in each period for anything read since the last look
        return 2 * int(settings[known.REPLICATION_TIMEOUT]) / 1000
    if topology.has(Trait.ROW_LOCK):
        return session_seconds(settings)
    return int(settings[known.SOCKET_TIMEOUT]) / 1000 if topology.leased else 0.0
