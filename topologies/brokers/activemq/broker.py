"""--broker=activemq."""

import os
from collections.abc import Sequence
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.core.options import Flag, Given
from onemaster.topologies.contracts.driver import Broker, Driver, Imported
from onemaster.topologies.contracts.topology import Settings

_FLAGS = [Flag("--activemq-home", "DIR", "the ActiveMQ to test (default: $ACTIVEMQ_HOME)")]


def _open(given: Given, imported: Imported) -> Driver:
    from onemaster.topologies.brokers.activemq.driver.driver import ActiveMqDriver
    from onemaster.topologies.brokers.activemq.driver.installation import find_installation

    home = given.one("--activemq-home")
    if home is None and not os.environ.get("ACTIVEMQ_HOME", "unset").strip():
        raise SetupError("ACTIVEMQ_HOME is empty. Set it, or unset it to test the installed ActiveMQ")
    return ActiveMqDriver(find_installation(Path(home) if home else None), imported.settings)


def _read_config(files: Sequence[str], overridden: Settings) -> Imported:
    from onemaster.topologies.brokers.activemq.driver.users_file import import_files

    return import_files(files, overridden)


ACTIVEMQ = Broker("activemq", _open, _FLAGS, _read_config)
