"""Any STOMP broker, described in a driver file. docs/drivers.md has the format."""

from pathlib import Path

from onemaster.topologies.brokers.described.description import read_description
from onemaster.topologies.brokers.described.driver import DescribedDriver
from onemaster.topologies.contracts.driver import Driver


def read_driver(path: Path) -> Driver:
    """Raises SetupError with the file, the key and the cause. Starts nothing."""
    return DescribedDriver(read_description(path))
