"""RabbitMQ on the replicated topology."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.rabbitmq import formed_cluster, launch, log
from onemaster.topologies.brokers.rabbitmq import settings as own
from onemaster.topologies.brokers.rabbitmq.installation import PACKAGE, VARIABLE, chosen_installation
from onemaster.topologies.contracts.driver import Driver, Platform, RoleReport, Software
from onemaster.topologies.contracts.features import Feature, Features, Trait
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import Settings, Timings, Topology
from onemaster.topologies.system import user_cache
from onemaster.topologies.system.network.private_network import why_no_namespaces

_RECOVERY_SECONDS = 12
_STARTUP_SECONDS = 90
# Erlang gives a silent node up after between 3/4 and 5/4 of the tick time.
_LONGEST_TICK = 1.25
# Said here and not by each scenario's needs, which it finds out only once a cluster has started.
_NOT_SHOWN = {
    "MSG-2": "AMQP 0-9-1 confirms no ack, so RabbitMQ may deliver any message again",
    "MSG-13": "needs transactions, and RabbitMQ's are not atomic across a failure",
    "MSG-14": "needs durable_subscriptions, which the amqp091 client lacks",
    "MSG-15": "needs a rejection that is confirmed, and AMQP 0-9-1 confirms none",
    "MSG-16": "needs expiry, which the amqp091 client lacks",
}
_WITH_NO_PARTITION = ("FAIL", "MSG", "REPL-1", "REPL-8", "REPL-9", "REPL-10", "REPL-11", "REPL-12")


class RabbitMqDriver(Driver):
    name = "rabbitmq"
    protocols = ("amqp091",)
    usual_topology = "replicated"

    def __init__(self) -> None:
        self._release = chosen_installation()
        self.version = self._release.version

    def cannot_run(self, topology: Topology) -> str | None:
        return None if topology.has(Trait.MESH) else "is not a topology of the rabbitmq broker"

    def cannot_show(self, requirement: str, topology: Topology) -> str | None:
        return _NOT_SHOWN.get(requirement)

    def prepare(self, topology: Topology, say: Callable[[str], None]) -> None:
        if not shutil.which("setpriv"):
            raise SetupError("RabbitMQ is started with the program setpriv: install the package util-linux")
        if not (self._release.is_the_users or user_cache.find_package(*PACKAGE)):
            say("installing {} {} into the user's cache, once".format(*PACKAGE))
            try:
                user_cache.ensure_package(*PACKAGE)
            except SetupError as error:
                raise SetupError(f"{error} Then set {VARIABLE} to its folder.") from error
        for nodes in () if why_no_namespaces() else sorted(set(topology.sizes)):
            if not user_cache.find_entry(entry := formed_cluster.entry(self._release, nodes)):
                say(f"forming a cluster of {nodes} RabbitMQ nodes for the user's cache, once")
                user_cache.ensure_entry(entry, partial(formed_cluster.form, self._release, topology, nodes))

    def software(self) -> Software:
        return Software(Platform.SHELL, (self._release.erlang.parent, self._release.home))

    def default_settings(self, topology: Topology, scale: float) -> Settings:
        return own.defaults(scale)

    def own_name(self, setting: str) -> str | None:
        return setting if setting in own.defaults(1) else None

    def validate_settings(self, topology: Topology, settings: Settings, scale: float) -> None:
        super().validate_settings(topology, settings, scale)
        own.check(settings)
        if settings.get("queue") == "mirrored" and not self._release.has_mirrored_queues:
            raise SetupError(f"queue: RabbitMQ {self.version} has no mirrored queues. They ended with 3.13")

    def features(self, topology: Topology, settings: Settings) -> Features:
        return Features(frozenset({Feature.HEADERS, Feature.CUMULATIVE_ACKS}))

    def timings(self, topology: Topology, settings: Settings, scale: float) -> Timings:
        silence = _LONGEST_TICK * float(settings["net_ticktime"])
        return Timings(
            topology, 0, scale, silence, _RECOVERY_SECONDS * scale, _STARTUP_SECONDS * scale, scale
        )

    def command(self, plan: NodePlan, settings: Settings) -> list[str]:
        if plan.in_container and self._release.erlang.parent == Path("/usr"):
            raise SetupError(f"no container can be given the system's Erlang: unset {VARIABLE}")
        if not launch.home_of(plan).exists():
            formed_cluster.copy_into(self._release, plan)
        return launch.command(self._release, plan, settings)

    def role(self, plan: NodePlan, output: Callable[[], str]) -> RoleReport | None:
        assert plan.replication
        said, name = output(), launch.node_name(plan.replication.host)
        return RoleReport(slave=not log.leads(said, name)) if log.is_up(said) else None

    def is_starting_alone(self, output: Callable[[], str]) -> bool:
        """Mnesia can crash, and fail the boot, when two starting nodes negotiate with it at once."""
        return not log.has_started_mnesia(output())

    def advice(self, topology: Topology, requirement: str, settings: Settings) -> list[str]:
        calm = {requirement, requirement.partition("-")[0]}.intersection(_WITH_NO_PARTITION)
        return own.advice(settings, partitioned=not calm)
