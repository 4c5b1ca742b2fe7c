"""Makes ActiveMQ's tables before any node starts, as an operator would.

A node that makes them itself alters them at every start, under the master, and waits on its row lock.
"""

from onemaster.topologies.brokers.activemq.driver.jvm import Jvm
from onemaster.topologies.contracts.database import DatabaseLogin
from onemaster.topologies.databases.mysql.server import query


def create_tables(jvm: Jvm, login: DatabaseLogin) -> None:
    """By the statements of the release under test."""
    store = jvm.gateway.jvm.org.apache.activemq.store.jdbc
    statements = store.Statements()
    store.adapter.MySqlJDBCAdapter().setStatements(statements)
    for statement in statements.getCreateSchemaStatements():
        query(login, statement)
