"""Any STOMP broker, described in a driver file. docs/drivers.md has the format."""

from pathlib import Path

from onemaster.core.text import read_toml
from onemaster.core.validation import Place, validate
from onemaster.topologies.brokers.described.document import FORMAT, Document
from onemaster.topologies.brokers.described.driver import DescribedDriver
from onemaster.topologies.contracts.driver import Driver


def read_driver(path: Path) -> Driver:
    """Raises SetupError with the file, the key and the cause. Starts nothing."""
    return DescribedDriver(validate(Document, read_toml(path, FORMAT), Place(path)), Place(path))
