"""The [timings] of a driver file, from which every deadline of a scenario derives."""

import math
from collections.abc import Mapping

from onemaster.topologies.brokers.described.settings import MAX_MILLISECONDS, Setting
from onemaster.topologies.brokers.described.tables import Value
from onemaster.topologies.brokers.described.templates import Template
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LOCK_INTERVAL, Timings, Topology

_KEYS = ("keep_alive", "lock_interval", "silence", "recovery", "startup")
_ALLOWANCES = {"recovery": 5000, "startup": 60_000}
_SETTINGS = {"keep_alive": KEEP_ALIVE, "lock_interval": LOCK_INTERVAL}


class TimingRules:
    def __init__(
        self, topology: Topology, common: Value, own: Value, declared: Mapping[str, Setting]
    ) -> None:
        """`own` is the topology's table, which lies over the `common` one."""
        below, above = common.table(*_KEYS), own.table(*_KEYS)
        if topology.traits & {Trait.ROW_LOCK, Trait.PAIR} and not (above["silence"] or below["silence"]):
            raise above["silence"].place.error("is missing: say for how long a silent peer is believed alive")
        self._topology = topology
        self._rules = {key: _rule(key, above[key] or below[key], declared) for key in _KEYS}

    def apply(self, settings: Mapping[str, object], scale: float) -> Timings:
        """Only the allowances stretch with the scale: a period that the broker fixes stays what it is."""
        seconds = {key: self._milliseconds(key, settings) / 1000 for key in _KEYS}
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


def _rule(key: str, value: Value, declared: Mapping[str, Setting]) -> int | Template:
    if isinstance(value.raw, str):
        return Template(value.raw, value.place)
    if value:
        return value.number(_least(key), MAX_MILLISECONDS)
    if key not in _SETTINGS:
        return _ALLOWANCES.get(key, 0)
    if _SETTINGS[key] not in declared:
        raise value.place.error(f"is missing: give milliseconds, or put {_SETTINGS[key]} under [settings]")
    return Template("{{ settings." + _SETTINGS[key] + " }}", value.place)


def _least(key: str) -> int:
    """An allowance below this is surely meant as seconds, and would fail any broker."""
    return 500 if key in _ALLOWANCES else 0
