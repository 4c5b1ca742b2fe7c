"""--broker=reference."""

from onemaster.core.options import Flag, Given
from onemaster.topologies.contracts.driver import Broker, Driver, Imported


def _open(given: Given, imported: Imported) -> Driver:
    from onemaster.topologies.brokers.reference.driver import ReferenceDriver

    return ReferenceDriver(given.one("--mutant"))


REFERENCE = Broker("reference", _open, [Flag("--mutant", "NAME", "plant this bug in the reference broker")])
