"""What carries over from a user's data source to the sandbox's, and what must be said of the rest."""

from collections.abc import Iterator
from contextlib import suppress

from onemaster.topologies.brokers.activemq.driver.configuration import session_seconds
from onemaster.topologies.brokers.activemq.driver.settings import SESSION_TIMEOUT, SOCKET_TIMEOUT
from onemaster.topologies.brokers.activemq.xml.engines import MARIADB, MYSQL, POSTGRESQL
from onemaster.topologies.brokers.activemq.xml.model import BrokerConfig, Database
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.topology import Settings, Topology

LONGEST_WAIT = 120_000
"""In milliseconds. Scenarios wait for time-outs to end."""
_SUITES_OWN = {MYSQL: "mysql", MARIADB: "mysql", POSTGRESQL: "postgresql"}


def carry_over(
    config: BrokerConfig, topology: Topology, taken: Settings, overridden: Settings
) -> tuple[dict[str, str], list[str]]:
    """The settings to add to those taken, and remarks."""
    store = config.store.value
    assert store.database
    assert store.locking
    of_the_lock = store.locking.locker.value.database or store.database
    settings: dict[str, str] = {}
    remarks = list(_replacements(store.database, of_the_lock))
    if SOCKET_TIMEOUT not in overridden:
        settings[SOCKET_TIMEOUT], remark = _socket_timeout(of_the_lock)
        remarks.append(remark)
    if topology.has(Trait.ROW_LOCK) and SESSION_TIMEOUT not in overridden:
        if 0 < of_the_lock.idle_limit <= LONGEST_WAIT:
            settings[SESSION_TIMEOUT] = str(of_the_lock.idle_limit)
        else:
            with suppress(ValueError):  # a bad --broker-set is refused later, under its own name
                remarks.append(_shortened_session(session_seconds({**taken, **settings, **overridden})))
    return settings, remarks


def suites_database(config: BrokerConfig) -> str | None:
    """The choice of --database that the file's engine is, if it is one."""
    database = config.store.value.database
    return _SUITES_OWN.get(database.engine) if database else None


def _shortened_session(seconds: int) -> str:
    return (
        f"replaced: the database ends the row lock's session after {seconds} s of silence (wait_timeout). "
        "By default MySQL waits 8 hours and PostgreSQL for ever, so a takeover from a paused or cut-off "
        f"master says nothing of your database. If it has a limit, give --broker-set={SESSION_TIMEOUT}=MS"
    )


def _socket_timeout(database: Database) -> tuple[str, str]:
    timeout, say = database.socket_timeout, f"--broker-set={SOCKET_TIMEOUT}=MS"
    if timeout == 0:
        return "0", "assumed: the data source has no socket time-out, since none shows in the file"
    if timeout is None:
        return "0", f"assumed: no socket time-out, since the length of the file's is not known; give {say}"
    if timeout > LONGEST_WAIT:
        return "0", f"replaced: a socket time-out of {timeout} ms, too long to wait for, with none"
    return str(timeout), f"assumed: the socket time-out of {timeout} ms also limits the wait to connect"


def _replacements(of_the_store: Database, of_the_lock: Database) -> Iterator[str]:
    engine = of_the_store.engine
    server = "PostgreSQL" if engine is POSTGRESQL else "MySQL or MariaDB"
    yield (
        f"replaced: {engine.name}, its driver and its pool, with the suite's {server} (unless --database "
        "names another), whose tables are made beforehand, and a pool that does not test its connections"
    )
    if engine is MARIADB:
        yield "assumed: <mysql-jdbc-adapter/>, without which MariaDB's driver stores no body above 64 KiB"
    if of_the_lock != of_the_store:
        yield "replaced: the lock's data source and the store's, with one database behind one link"
    if of_the_store.on_loopback:
        yield "assumed: the database's address, which is the node's own host, leads to one server from all"
