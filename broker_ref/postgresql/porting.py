"""From a part that was written for MySQL, a mutant's too, to the same part on PostgreSQL."""

from onemaster.broker_ref.lockers.lease import LeaseLocker
from onemaster.broker_ref.lockers.row import RowLocker
from onemaster.broker_ref.postgresql.lockers import PostgresLeaseLocker, PostgresRowLocker
from onemaster.broker_ref.postgresql.store import PostgresStore
from onemaster.broker_ref.stores.mysql import MySqlStore

_PORTS: dict[type, type] = {
    MySqlStore: PostgresStore,
    LeaseLocker: PostgresLeaseLocker,
    RowLocker: PostgresRowLocker,
}


def ported(part: type) -> type:
    """What a subclass overrides stays on top, and its `super()` leads to PostgreSQL's methods."""
    (port,) = (port for original, port in _PORTS.items() if issubclass(part, original))
    return port if part in _PORTS else type(part.__name__, (part, port), {})
