"""--broker=activemq."""

import os
from collections.abc import Sequence
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.core.options import Flag, Given
from onemaster.topologies.contracts.driver import Broker, Driver, Imported
from onemaster.topologies.contracts.topology import Settings

_FLAGS = [Flag("--activemq-home", "DIR", "the ActiveMQ to test (default: $ACTIVEMQ_HOME)")]
_PLACEHOLDERS = [
    Flag("--define", "[N:]NAME=VALUE", "${NAME} in --broker-config, or its Nth", repeatable=True),
    Flag("--properties", "[N:]FILE", "a Java properties file of such values", repeatable=True),
]


def _open(given: Given, imported: Imported) -> Driver:
    from onemaster.topologies.brokers.activemq.driver.driver import ActiveMqDriver
    from onemaster.topologies.brokers.activemq.driver.installation import find_installation

    for flag in (each.name for each in _PLACEHOLDERS if each.name in given and not imported.files):
        raise SetupError(f"{flag} fills the placeholders of --broker-config, which was not given")
    home = given.one("--activemq-home")
    if home is None and not os.environ.get("ACTIVEMQ_HOME", "unset").strip():
        raise SetupError("ACTIVEMQ_HOME is empty. Set it, or unset it to test the installed ActiveMQ")
    return ActiveMqDriver(find_installation(Path(home) if home else None), imported.settings)


def _read_config(files: Sequence[str], overridden: Settings, given: Given) -> Imported:
    from onemaster.topologies.brokers.activemq.driver.users_file import import_files
    from onemaster.topologies.brokers.activemq.xml.placeholders import values_for

    values = values_for(len(files), given.get("--properties", ()), given.get("--define", ()))
    return import_files(files, overridden, values)


ACTIVEMQ = Broker("activemq", _open, [*_FLAGS, *_PLACEHOLDERS], _read_config)
