"""Finds an ActiveMQ on this machine, and the jars that it runs on."""

import os
import re
import shutil
import zipfile
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.activemq.driver.amqp_jars import find_amqp_jars
from onemaster.topologies.brokers.activemq.driver.database_jars import (
    DatabaseJars,
    find_database_jars,
    find_xa_jars,
)

HOW_TO_GET = "apt-get install activemq, or give --activemq-release=VERSION or --activemq-home=DIR"
OLDEST = (5, 7)

_USUAL_HOMES = ("/usr/share/activemq", "/opt/activemq")
# The web console and Camel are left out: they are large, and no scenario uses them.
_JAR_FOLDERS = ("lib", "lib/optional", "lib/extra", "bin")
_VERSION_FILE = "org/apache/activemq/version.txt"
_MAIN_CLASS_FILE = "org/apache/activemq/console/Main.class"
_BROKER_CLASS_FILE = "org/apache/activemq/broker/BrokerService.class"
_CLASS_FORMAT_LESS_JAVA = 44


class Installation:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.database = "mysql"
        self.serves_amqp = self.serves_xa = False
        self._database_jars: DatabaseJars | None = None

    @cached_property
    def own_jars(self) -> dict[str, Path]:
        """By their names in the home. A package's are links, which a container could not follow."""
        found = (jar for folder in _JAR_FOLDERS for jar in sorted((self.home / folder).glob("*.jar")))
        return {jar.name: jar.resolve() for jar in found if jar.exists()}

    @cached_property
    def version(self) -> str:
        for jar in self._jars_named("activemq-client", "activemq-core", "activemq-all"):
            if text := _member(jar, _VERSION_FILE):
                return text.decode(errors="replace").strip()
        raise SetupError(f"{self.home} is not an ActiveMQ Classic: no jar in its lib folder tells a version")

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"\d+", self.version)[:3]))

    @property
    def database_jars(self) -> DatabaseJars | None:
        """Kept once found. Until then they are sought each time, since they may yet be installed."""
        self._database_jars = self._database_jars or find_database_jars(self.own_jars, self.database)
        return self._database_jars

    @property
    def least_java(self) -> int:
        """The version that its classes were compiled for."""
        jars = self._jars_named("activemq-broker", "activemq-core", "activemq-all")
        classes = filter(None, (_member(jar, _BROKER_CLASS_FILE) for jar in jars))
        return max((int.from_bytes(each[6:8]) - _CLASS_FORMAT_LESS_JAVA for each in classes), default=0)

    def install(self, say: Callable[[str], None]) -> None:
        """Fill its home, if that is the harness's to do."""

    def use_database(self, name: str) -> None:
        self.database, self._database_jars = name, None

    @property
    def logs_by_log4j2(self) -> bool:
        return any(self._jars_named("log4j-core"))

    @property
    def jars(self) -> list[Path]:
        more = self.database_jars
        amqp = find_amqp_jars(self.version) if self.borrows_amqp else []
        xa = find_xa_jars() if self.borrows_jaxb else []
        return list(dict.fromkeys([*(more.jars if more else ()), *self.own_jars.values(), *amqp, *xa]))

    @property
    def borrows_jaxb(self) -> bool:
        return self.serves_xa and self.release < (6,) and not any(self._jars_named("jaxb-api"))

    @property
    def borrows_amqp(self) -> bool:
        return self.serves_amqp and not any(self._jars_named("activemq-amqp"))

    @property
    def class_path(self) -> str:
        return os.pathsep.join(map(str, self.jars))

    def verify(self) -> None:
        if not self.own_jars:
            raise SetupError(
                f"{self.home} has no jars in a lib folder. Give the folder that holds bin and lib"
            )
        if self.release < OLDEST:
            raise SetupError(f"{self.home} is ActiveMQ {self.version}; 5.7 is the oldest that can be run")
        launchers = self._jars_named("activemq.jar", "activemq-console", "activemq-all")
        if not any(_member(jar, _MAIN_CLASS_FILE) for jar in launchers):
            raise SetupError(
                f"{self.home} has neither bin/activemq.jar nor activemq-console in its lib folder"
            )
        if awkward := next((jar for jar in self.jars if os.pathsep in str(jar)), None):
            raise SetupError(f"Java cannot load {awkward}, because of the {os.pathsep!r} in its path")

    def _jars_named(self, *prefixes: str) -> Iterator[Path]:
        return (jar for name, jar in self.own_jars.items() if name.startswith(prefixes))


def find_installation(chosen: Path | None = None, flag: str = "--activemq-home") -> Installation:
    """The one that the user chose, or else the first that the machine has."""
    source, home = flag, chosen
    if home is None and (variable := os.environ.get("ACTIVEMQ_HOME")):
        source, home = "ACTIVEMQ_HOME", Path(variable)
    if home is None:
        source, home = "--broker=activemq", next(filter(_has_jars, _installed_homes()), None)
    if home is None:
        raise SetupError(f"ActiveMQ is not installed: {HOW_TO_GET}")
    installation = Installation(home.expanduser().absolute())
    try:
        installation.verify()
    except SetupError as error:
        raise SetupError(f"{source}: {error}") from None
    return installation


def _installed_homes() -> Iterator[Path]:
    if script := shutil.which("activemq"):
        yield Path(script).resolve().parent.parent
    yield from map(Path, _USUAL_HOMES)


def _has_jars(home: Path) -> bool:
    return any((home / "lib").glob("activemq*.jar"))


def _member(jar: Path, name: str) -> bytes | None:
    try:
        with zipfile.ZipFile(jar) as archive:
            return archive.read(name)
    except KeyError:
        return None
    except (OSError, zipfile.BadZipFile) as error:
        raise SetupError(f"{jar} cannot be read: {error}") from None
