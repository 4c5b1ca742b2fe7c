"""Makes ActiveMQ's tables before any node starts, as an operator would.

A node that makes them itself alters them at every start, under the master, and waits on its row lock.
"""

from onemaster.core.errors import HarnessError
from onemaster.topologies.brokers.activemq.driver.dialects import DIALECTS
from onemaster.topologies.brokers.activemq.driver.jvm import Jvm
from onemaster.topologies.contracts.database import DatabaseLogin


def create_tables(jvm: Jvm, login: DatabaseLogin) -> None:
    """By the statements of the release under test."""
    dialect = DIALECTS[login.kind]
    store = jvm.gateway.jvm.org.apache.activemq.store.jdbc
    statements = store.Statements()
    getattr(store.adapter, dialect.adapter_class)().setStatements(statements)
    for statement in statements.getCreateSchemaStatements():
        try:
            dialect.query(login, statement)
        except HarnessError:
            if not any(words in statement for words in dialect.may_fail):
                raise
