"""What ActiveMQ is told differently on each of the suite's databases."""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from onemaster.topologies.contracts.database import DatabaseLogin
from onemaster.topologies.databases.mysql import server as mysql
from onemaster.topologies.databases.postgresql import server as postgresql


@dataclass(frozen=True)
class Dialect:
    adapter_element: str
    """Always named: ActiveMQ does not know MariaDB's driver, and would store no body above 64 KiB."""
    adapter_class: str
    url_options: Callable[[int, int | None], str]
    """From the socket time-out in milliseconds, and for a row lock's session, its idle limit in seconds.

    A slave's wait for the row must end before its socket gives up, or it leaves waiters behind.
    """
    query: Callable[[DatabaseLogin, str], object]
    may_fail: tuple[str, ...] = ()
    """Words of the statements that fail on an empty database too. ActiveMQ logs that, and goes on."""


def _mysql_options(timeout: int, idle_seconds: int | None) -> str:
    options: dict[str, object] = {"useSSL": "false", "allowPublicKeyRetrieval": "true"}
    options |= {"connectTimeout": timeout, "socketTimeout": timeout}
    if idle_seconds:
        options["sessionVariables"] = f"wait_timeout={idle_seconds},innodb_lock_wait_timeout=1"
    return urlencode(options, safe="=,")


def _postgresql_options(timeout: int, idle_seconds: int | None) -> str:
    seconds = max(1, timeout // 1000) if timeout else 0  # its driver counts whole seconds
    options: dict[str, object] = {"sslmode": "disable", "connectTimeout": seconds, "socketTimeout": seconds}
    if idle_seconds:
        options["options"] = f"-c idle_in_transaction_session_timeout={idle_seconds}s -c lock_timeout=900"
    return urlencode(options, quote_via=quote)


DIALECTS = {
    "mysql": Dialect("mysql-jdbc-adapter", "MySqlJDBCAdapter", _mysql_options, mysql.query),
    "postgresql": Dialect(
        "postgresql-jdbc-adapter",
        "PostgresqlJDBCAdapter",
        _postgresql_options,
        postgresql.query,
        # It drops the key of ACTIVEMQ_ACKS by a name that it did not give it, and then adds a second.
        may_fail=("DROP CONSTRAINT", "ADD PRIMARY KEY"),
    ),
}
