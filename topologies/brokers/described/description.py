"""What a driver file says of one topology: its common tables, with the topology's own laid over them."""

from collections.abc import Collection, Mapping
from typing import Any

from onemaster.core.validation import Place
from onemaster.topologies.brokers.described.document import APART, Document
from onemaster.topologies.brokers.described.templates import ALL_SETTINGS
from onemaster.topologies.brokers.described.timings import TimingRules
from onemaster.topologies.contracts.features import Feature, Features, Trait
from onemaster.topologies.contracts.plan import imagined_plans
from onemaster.topologies.contracts.topology import Topology

# A broker that is not told of these would use addresses and folders outside the sandbox.
_MUST_USE = ("client", "database", "data_folder", "replication", "master", "members")
# STOMP leaves these to each broker, so only the file can say.
_NOT_ASSUMED = {Feature.UNSUBSCRIBING, Feature.REJECTION, Feature.TRANSACTED_REJECTION, Feature.EXPIRY}
# Brokers differ on these too widely for every scenario to rest on them unasked.
_ASSUMED_APART = {Feature.HEADERS, Feature.TRANSACTED_ACKS, Feature.SCHEDULING}
_FIRST_SHOWN_BY = {
    Feature.TRANSACTIONS: "MSG-3",
    Feature.TRANSACTED_ACKS: "MSG-3",
    Feature.DURABLE_SUBSCRIPTIONS: "MSG-4",
    Feature.SCHEDULING: "MSG-5",
}


class OnTopology:
    def __init__(self, topology: Topology, document: Document, place: Place, uses: Collection[str]) -> None:
        """`uses` are the placeholders of its files and commands."""
        self._layers = (
            (document, place),
            (document.topology[topology.name], place / "topology" / topology.name),
        )
        _check_needs(topology, document, place, uses)
        for name, (_, where) in self.placed("settings").items():
            if ALL_SETTINGS not in uses and f"settings.{name}" not in uses:  # a scenario would show nothing
                raise where.error("neither a file nor the command uses it, so it would have no effect")
        self.settings = self._merged("settings")
        self.timings = TimingRules(topology, self.placed("timings"), place / "timings", self.settings)
        self.unsupported: Mapping[str, str] = self._merged("unsupported")
        self.features = _features(self._merged("features"), self.unsupported)
        self.small_segments = self._merged("small_segments")
        for name, (value, where) in self.placed("small_segments").items():
            if name not in self.settings:
                raise where.error("is not under [settings]")
            try:
                self.settings[name].parse(value)
            except ValueError as error:
                raise where.error(str(error)) from None

    def placed(self, table: str) -> dict[str, tuple[Any, Place]]:
        return {
            key: (value, place / table / key)
            for layer, place in self._layers
            for key, value in getattr(layer, table).items()
        }

    def _merged(self, table: str) -> dict[str, Any]:
        return {key: value for key, (value, _) in self.placed(table).items()}


def _check_needs(topology: Topology, document: Document, place: Place, uses: Collection[str]) -> None:
    given = (name for name in _MUST_USE if any(getattr(plan, name) for plan in imagined_plans(topology)))
    for name in (*given, *(["status"] if document.role.source == "http" else [])):
        if name not in uses:
            raise (place / "topology" / topology.name).error(
                f"neither a file nor the command uses the placeholder {name}"
            )
    if topology.has(Trait.SHARED_FOLDER) and not document.lock_file:
        raise (place / "lock_file").error(f"is missing: {topology.name} needs it")
    if topology.has(Trait.PAIR) and not document.role.in_sync:
        raise (place / "role" / "in_sync").error(f"is missing: {topology.name} needs it")


def _features(declared: Mapping[str, object], unsupported: Collection[str]) -> Features:
    said: dict[str, object] = {}
    for feature in Feature:
        ruled_out = "MSG" in unsupported or _FIRST_SHOWN_BY.get(feature) in unsupported
        assumed = (
            feature not in _NOT_ASSUMED and not ruled_out and (APART if feature in _ASSUMED_APART else True)
        )
        said[feature] = declared.get(feature, assumed)
    return Features(
        offered=frozenset(feature for feature, use in said.items() if use),
        apart=frozenset(feature for feature, use in said.items() if isinstance(use, str)),
    )
