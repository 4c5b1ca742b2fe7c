"""The JDBC driver and the connection pool, which not every ActiveMQ brings."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.system import maven, user_cache

_SYSTEM = Path("/usr/share/java")
_DRIVER_PINS = {
    "mysql": "org.mariadb.jdbc:mariadb-java-client:3.5.8",
    "postgresql": "org.postgresql:postgresql:42.7.15",
}
_DEBIAN = {"mysql": "libmariadb-java", "postgresql": "libpostgresql-jdbc-java"}
_POOL_PINS = (
    "org.apache.commons:commons-dbcp2:2.14.0",
    "org.apache.commons:commons-pool2:2.13.1",
    "commons-logging:commons-logging:1.3.5",
)
# Before 6.0 the JDBC store spells an XA branch's id with JAXB, which Java has lacked since 11.
_XA_PIN, _XA_ENTRY = "javax.xml.bind:jaxb-api:2.3.1", "jaxb-api-2.3.1"

Parts = tuple[str, ...]
"""Patterns for the names of jars that work only together."""

DRIVERS: dict[str, dict[Parts, tuple[str, str]]] = {
    "mysql": {
        ("mysql-connector-j(?:ava)?",): ("mysql", "com.mysql.cj.jdbc.Driver"),
        ("mariadb-java-client",): ("mariadb", "org.mariadb.jdbc.Driver"),
    },
    "postgresql": {("postgresql",): ("postgresql", "org.postgresql.Driver")},
}
_POOLS: dict[Parts, str] = {
    ("commons-dbcp2", "commons-pool2"): "org.apache.commons.dbcp2.BasicDataSource",
    ("commons-dbcp", "commons-pool"): "org.apache.commons.dbcp.BasicDataSource",
}
_LOGGING = [("jcl-over-slf4j",), ("commons-logging",)]


@dataclass(frozen=True)
class DatabaseJars:
    jars: tuple[Path, ...]
    scheme: str
    driver_class: str
    pool_class: str


def find_database_jars(own: Mapping[str, Path], database: str) -> DatabaseJars | None:
    """The broker's own if it has them, or else the system's, or else the cache's."""
    folders = filter(None, (_SYSTEM, user_cache.find_entry(_entry(database))))
    sources = [own, *({jar.name: jar.resolve() for jar in sorted(each.glob("*.jar"))} for each in folders)]
    drivers = DRIVERS[database]
    driver, pool, logging = (_first_whole(sources, each) for each in (drivers, _POOLS, _LOGGING))
    if not (driver and pool and logging):
        return None
    return DatabaseJars((*driver[1], *pool[1], *logging[1]), *drivers[driver[0]], _POOLS[pool[0]])


def _first_whole(
    sources: Sequence[Mapping[str, Path]], choices: Iterable[Parts]
) -> tuple[Parts, list[Path]] | None:
    """All parts come from one source, because a pool works only with the commons-pool of its own age."""
    for source, parts in itertools.product(sources, choices):
        found = [_named(source, part) for part in parts]
        if all(found):
            return parts, list(filter(None, found))
    return None


def _named(source: Mapping[str, Path], part: str) -> Path | None:
    name = re.compile(rf"{part}(?:-\d.*)?\.jar")
    return next((jar for each, jar in source.items() if name.fullmatch(each) and jar.exists()), None)


def install_database_jars(database: str) -> None:
    try:
        user_cache.ensure_entry(_entry(database), partial(maven.fetch, _pins(database)))
    except SetupError as error:
        raise SetupError(
            f"{error}\nCheck the network, or apt-get install {_DEBIAN[database]} libcommons-dbcp2-java."
        ) from None


def find_xa_jars() -> list[Path]:
    folder = user_cache.find_entry(_XA_ENTRY)
    return sorted(folder.glob("*.jar")) if folder else []


def install_xa_jars() -> None:
    user_cache.ensure_entry(_XA_ENTRY, partial(maven.fetch, [_XA_PIN]))


def _pins(database: str) -> tuple[str, ...]:
    return _DRIVER_PINS[database], *_POOL_PINS


def _entry(database: str) -> str:
    return "jdbc-" + "-".join(pin.rpartition(":")[2] for pin in _pins(database))
