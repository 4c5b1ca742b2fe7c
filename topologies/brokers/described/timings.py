"""The [timings] of a driver file, from which every deadline of a scenario derives."""

import math
from collections.abc import Collection, Mapping
from typing import Annotated

from onemaster.core.validation import Place, between, validate
from onemaster.topologies.brokers.described.document import TIMINGS
from onemaster.topologies.brokers.described.settings import MAX_MILLISECONDS
from onemaster.topologies.brokers.described.templates import Template
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LOCK_INTERVAL, Timings, Topology

_ALLOWANCES = {"recovery": 5000, "startup": 60_000}
_SETTINGS = {"keep_alive": KEEP_ALIVE, "lock_interval": LOCK_INTERVAL}


class TimingRules:
    def __init__(
        self,
        topology: Topology,
        given: Mapping[str, tuple[object, Place]],
        place: Place,
        declared: Collection[str],
    ) -> None:
        if topology.traits & {Trait.ROW_LOCK, Trait.PAIR} and "silence" not in given:
            raise (place / "silence").error("is missing: say for how long a silent peer is believed alive")
        self._topology = topology
        self._rules = {key: _rule(key, *given.get(key, (None, place / key)), declared) for key in TIMINGS}

    def apply(self, settings: Mapping[str, object], scale: float) -> Timings:
        """Only the allowances stretch with the scale: a period that the broker fixes stays what it is."""
        seconds = {key: self._milliseconds(key, settings) / 1000 for key in TIMINGS}
        seconds |= {key: seconds[key] * scale for key in _ALLOWANCES}
        return Timings(self._topology, scale=scale, **seconds)

    def _milliseconds(self, key: str, settings: Mapping[str, object]) -> float:
        if isinstance(rule := self._rules[key], int):
            return rule
        text = rule.render({"settings": settings})
        try:
            number = float(text)
        except ValueError:
            number = math.nan
        if not _least(key) <= number <= MAX_MILLISECONDS:
            raise rule.place.error(f"must give milliseconds, from {_least(key)} to {MAX_MILLISECONDS}")
        return number


def _rule(key: str, value: object, place: Place, declared: Collection[str]) -> int | Template:
    if isinstance(value, str):
        return Template(value, place)
    if value is not None:
        return int(validate(Annotated[int, between(_least(key), MAX_MILLISECONDS)], value, place))
    if key not in _SETTINGS:
        return _ALLOWANCES.get(key, 0)
    if _SETTINGS[key] not in declared:
        raise place.error(f"is missing: give milliseconds, or put {_SETTINGS[key]} under [settings]")
    return Template("{{ settings." + _SETTINGS[key] + " }}", place)


def _least(key: str) -> int:
    """An allowance below this is surely meant as seconds, and would fail any broker."""
    return 500 if key in _ALLOWANCES else 0
