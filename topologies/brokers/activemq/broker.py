"""--broker=activemq."""

import os
from collections.abc import Sequence
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.core.options import Flag, Given
from onemaster.topologies.contracts.driver import Broker, Driver, Imported
from onemaster.topologies.contracts.topology import Settings

_FLAGS = [
    Flag("--activemq-home", "DIR", "the ActiveMQ to test (default: $ACTIVEMQ_HOME)"),
    Flag("--activemq-release", "VERSION", "or that release, which Maven fetches into the cache"),
    Flag("--upgrade-to", "VERSION|DIR", "the ActiveMQ that the UPGRADE scenarios go to"),
]
_PLACEHOLDERS = [
    Flag("--define", "[N:]NAME=VALUE", "${NAME} in --broker-config, or its Nth", repeatable=True),
    Flag("--properties", "[N:]FILE", "a Java properties file of such values", repeatable=True),
]


def _open(given: Given, imported: Imported) -> Driver:
    from onemaster.topologies.brokers.activemq.driver.driver import ActiveMqDriver
    from onemaster.topologies.brokers.activemq.driver.installation import find_installation
    from onemaster.topologies.brokers.activemq.driver.releases import Release

    for flag in (each.name for each in _PLACEHOLDERS if each.name in given and not imported.files):
        raise SetupError(f"{flag} fills the placeholders of --broker-config, which was not given")
    home, release, later = (
        given.one(flag) for flag in ("--activemq-home", "--activemq-release", "--upgrade-to")
    )
    if home and release:
        raise SetupError("give --activemq-home or --activemq-release, and not both")
    if not (home or release) and not os.environ.get("ACTIVEMQ_HOME", "unset").strip():
        raise SetupError("ACTIVEMQ_HOME is empty. Set it, or unset it to test the installed ActiveMQ")
    first = (
        Release("--activemq-release", release) if release else find_installation(Path(home) if home else None)
    )
    driver = ActiveMqDriver(first, imported.settings)
    if later is None:
        return driver
    is_number = later.replace(".", "").isdigit()  # a folder of such a name is given as ./6.1.4
    second = Release("--upgrade-to", later) if is_number else find_installation(Path(later), "--upgrade-to")
    return driver.upgrading_to(ActiveMqDriver(second, imported.settings))


def _read_config(files: Sequence[str], overridden: Settings, given: Given) -> Imported:
    from onemaster.topologies.brokers.activemq.driver.users_file import import_files
    from onemaster.topologies.brokers.activemq.xml.placeholders import values_for

    values = values_for(len(files), given.get("--properties", ()), given.get("--define", ()))
    return import_files(files, overridden, values)


ACTIVEMQ = Broker("activemq", _open, [*_FLAGS, *_PLACEHOLDERS], _read_config)
