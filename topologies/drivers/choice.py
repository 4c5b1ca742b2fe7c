"""From what the user said about the broker, to its driver."""

from dataclasses import dataclass
from pathlib import Path

from onemaster.topologies.drivers.driver import Driver
from onemaster.topologies.errors import SetupError

REFERENCE = "reference"
BROKERS = (REFERENCE,)


@dataclass(frozen=True)
class BrokerChoice:
    broker: str | None = None
    """A built-in name, or the path of a driver file."""
    mutant: str | None = None

    def open(self) -> Driver:
        """Starts nothing. The drivers are imported here, because every pytest run loads this module."""
        name = (self.broker or REFERENCE).strip().lower()
        if name == REFERENCE:
            from onemaster.topologies.drivers.reference import ReferenceDriver

            return ReferenceDriver(self.mutant)
        if self.mutant:
            raise SetupError("--mutant: bugs can be planted only in the reference broker")
        if self.broker and name.endswith(".toml"):
            from onemaster.topologies.drivers.described import read_driver

            return read_driver(Path(self.broker).expanduser())
        raise SetupError(
            f"--broker: there is no {self.broker!r}. Choose from: {', '.join(BROKERS)}, DRIVER.toml"
        )
