"""--broker=rabbitmq."""

from collections.abc import Sequence

from onemaster.core.options import Given
from onemaster.topologies.contracts.driver import Broker, Driver, Imported
from onemaster.topologies.contracts.topology import Settings


def _open(given: Given, imported: Imported) -> Driver:
    from onemaster.topologies.brokers.rabbitmq.driver import RabbitMqDriver

    return RabbitMqDriver()


def _read_config(files: Sequence[str], outranking: Settings, given: Given) -> Imported:
    from onemaster.topologies.brokers.rabbitmq.users_files import read_config

    return read_config(files, outranking)


RABBITMQ = Broker("rabbitmq", _open, read_config=_read_config)
