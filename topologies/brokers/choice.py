"""From what the user said about the broker, to its driver.

The drivers are imported only on use, because every pytest run loads this module.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from onemaster.core.errors import SetupError
from onemaster.topologies.contracts.driver import Driver
from onemaster.topologies.contracts.topology import SHARED_FILE, SHARED_NFS, Settings, Topology

if TYPE_CHECKING:
    from onemaster.topologies.brokers.activemq.driver.users_file import Imported

REFERENCE = "reference"
ACTIVEMQ = "activemq"
BROKERS = (REFERENCE, ACTIVEMQ)


@dataclass(frozen=True)
class BrokerChoice:
    broker: str | None = None
    """A built-in name, or the path of a driver file."""
    mutant: str | None = None
    activemq_home: str | None = None
    config_files: Sequence[str] = ()
    settings: Settings = field(default_factory=dict)
    """From --broker-set."""

    @property
    def overrides(self) -> Settings:
        """All that the user has the last word on."""
        return {**(self._imported.settings if self._imported else {}), **self.settings}

    @property
    def topologies(self) -> tuple[Topology, ...]:
        """Those that the user's configuration fits, the likeliest first. Empty if there is none."""
        if self._imported is None:
            return ()
        topology = self._imported.topology
        return (topology, SHARED_NFS) if topology is SHARED_FILE else (topology,)

    @property
    def remarks(self) -> Sequence[str]:
        return self._imported.remarks if self._imported else ()

    def fit(self, topology: Topology) -> None:
        if self.topologies and topology not in self.topologies:
            names = ", ".join(each.name for each in self.topologies)
            raise SetupError(f"--topology: --broker-config is no {topology.name}. Choose from: {names}")

    def open(self) -> Driver:
        """Starts nothing."""
        for_activemq = "--broker-config" if self.config_files else self.activemq_home and "--activemq-home"
        name = (
            (ACTIVEMQ if for_activemq else REFERENCE) if self.broker is None else self.broker.strip().lower()
        )
        if name not in BROKERS and not name.endswith(".toml"):
            choices = ", ".join([*BROKERS, "DRIVER.toml"])
            raise SetupError(f"--broker: there is no {self.broker!r}. Choose from: {choices}")
        if for_activemq and name != ACTIVEMQ:
            raise SetupError(f"{for_activemq} is only for --broker={ACTIVEMQ}")
        if name == REFERENCE:
            from importlib.metadata import version

            from onemaster.topologies.brokers.reference.driver import ReferenceDriver

            driver = ReferenceDriver(self.mutant)
            driver.version = version("onemaster")  # it is released with the suite
            return driver
        if self.mutant:
            raise SetupError("--mutant: bugs can be planted only in the reference broker")
        if name == ACTIVEMQ:
            from onemaster.topologies.brokers.activemq.driver.driver import ActiveMqDriver
            from onemaster.topologies.brokers.activemq.driver.installation import find_installation

            if self.activemq_home is None and not os.environ.get("ACTIVEMQ_HOME", "unset").strip():
                raise SetupError("ACTIVEMQ_HOME is empty. Set it, or unset it to test the installed ActiveMQ")
            home = None if self.activemq_home is None else Path(self.activemq_home)
            return ActiveMqDriver(find_installation(home), self._imported.settings if self._imported else {})
        from onemaster.topologies.brokers.described import read_driver

        return read_driver(Path(self.broker or "").expanduser())

    @cached_property
    def _imported(self) -> "Imported | None":
        if not self.config_files:
            return None
        from onemaster.topologies.brokers.activemq.driver.users_file import import_files

        try:
            return import_files([str(Path(each).expanduser()) for each in self.config_files], self.settings)
        except SetupError as error:
            raise SetupError(f"--broker-config: {error}") from error
