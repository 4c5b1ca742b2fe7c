"""From what the user said about the broker, to its driver."""

import os
from functools import cached_property
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.core.options import Flag, Given
from onemaster.core.plugins import Registry
from onemaster.core.validation import choose_for
from onemaster.topologies.brokers.activemq.broker import ACTIVEMQ
from onemaster.topologies.brokers.artemis.broker import ARTEMIS
from onemaster.topologies.brokers.rabbitmq.broker import RABBITMQ
from onemaster.topologies.brokers.reference.broker import REFERENCE
from onemaster.topologies.contracts.driver import Broker, Driver, Imported
from onemaster.topologies.contracts.topology import Settings, Topology

BROKERS = Registry("brokers", lambda: (REFERENCE, ACTIVEMQ, ARTEMIS, RABBITMQ))


def broker_flags() -> list[Flag]:
    own = {flag.name: flag for broker in reversed(list(BROKERS.values())) for flag in broker.flags}
    return [
        Flag("--broker", "NAME", f"{', '.join(BROKERS)} or DRIVER.toml"),
        Flag("--broker-config", "FILE", "your activemq.xml, or each node's", repeatable=True),
        Flag("--broker-set", "KEY=VALUE", "a setting, by ActiveMQ's name", repeatable=True),
        *own.values(),
    ]


class BrokerChoice:
    def __init__(self, given: Given) -> None:
        """With no --broker, it is the first that takes the options which were given."""
        self._given = given
        self._settings = given.settings("--broker-set")
        self._files = [os.path.expanduser(each) for each in given.get("--broker-config", ())]
        takers = {
            flag.name: [each for each in BROKERS.values() if _takes(each, flag.name)]
            for flag in broker_flags()
        }
        asked = {flag: brokers for flag, brokers in takers.items() if flag in given and brokers}
        name = given.one("--broker") or next(iter(asked.values()), [REFERENCE])[0].name
        if name.strip().lower().endswith(".toml"):
            self._broker = Broker(name, lambda *_: _described(Path(name).expanduser()))
        else:
            self._broker = BROKERS[choose_for("--broker", name, [*BROKERS, "DRIVER.toml"])]
        for flag, brokers in asked.items():
            if self._broker not in brokers:
                raise SetupError(f"{flag} is only for --broker={' or '.join(each.name for each in brokers)}")

    @cached_property
    def imported(self) -> Imported:
        if not (self._files and self._broker.read_config):
            return Imported()
        try:
            return self._broker.read_config(self._files, self._settings, self._given.only(self._broker.flags))
        except SetupError as error:
            raise SetupError(f"--broker-config: {error}") from error

    @property
    def overrides(self) -> Settings:
        """All that the user has the last word on."""
        return {**self.imported.settings, **self._settings}

    def fit(self, topology: Topology) -> None:
        if (fitting := self.imported.topologies) and topology not in fitting:
            names = ", ".join(each.name for each in fitting)
            raise SetupError(f"--topology: --broker-config is no {topology.name}. Choose from: {names}")

    def open(self) -> Driver:
        return self._broker.open(self._given.only(self._broker.flags), self.imported)


def _takes(broker: Broker, flag: str) -> bool:
    return (
        bool(broker.read_config)
        if flag == "--broker-config"
        else any(flag == own.name for own in broker.flags)
    )


def _described(path: Path) -> Driver:
    from onemaster.topologies.brokers.described import read_driver  # Jinja is slow to import

    return read_driver(path)
