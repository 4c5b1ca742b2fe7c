"""The [features] table of a driver file."""

from collections.abc import Collection

from onemaster.topologies.brokers.described.tables import Value
from onemaster.topologies.contracts.features import Feature, Features

_APART = "apart"
# STOMP leaves these to each broker, so only the file can say.
_NOT_ASSUMED = {Feature.UNSUBSCRIBING, Feature.REJECTION, Feature.EXPIRY}
# Brokers differ on these too widely for every scenario to rest on them unasked.
_ASSUMED_APART = {Feature.HEADERS, Feature.TRANSACTED_ACKS, Feature.SCHEDULING}
_FIRST_SHOWN_BY = {
    Feature.TRANSACTIONS: "MSG-3",
    Feature.TRANSACTED_ACKS: "MSG-3",
    Feature.DURABLE_SUBSCRIPTIONS: "MSG-4",
    Feature.SCHEDULING: "MSG-5",
}


def read_features(common: Value, own: Value, unsupported: Collection[str]) -> Features:
    """A topology's own table is laid over the common one."""
    said: dict[Feature, object] = {}
    for feature in Feature:
        ruled_out = "MSG" in unsupported or _FIRST_SHOWN_BY.get(feature) in unsupported
        assumed = _APART if feature in _ASSUMED_APART else True
        said[feature] = feature not in _NOT_ASSUMED and not ruled_out and assumed
    for table in (common, own):
        for name, value in table.table(*Feature).items():
            if value:
                if not isinstance(value.raw, bool) and str(value.raw).lower() != _APART:
                    raise value.wrong(f'true, false or "{_APART}"')
                said[Feature(name)] = value.raw
    return Features(
        offered=frozenset(feature for feature, use in said.items() if use),
        apart=frozenset(feature for feature, use in said.items() if isinstance(use, str)),
    )
