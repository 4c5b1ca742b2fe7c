"""--broker=artemis."""

from onemaster.core.options import Given
from onemaster.topologies.contracts.driver import Broker, Driver, Imported


def _open(given: Given, imported: Imported) -> Driver:
    from onemaster.topologies.brokers.artemis.driver import ArtemisDriver  # Jinja is slow to import

    return ArtemisDriver()


ARTEMIS = Broker("artemis", _open)
