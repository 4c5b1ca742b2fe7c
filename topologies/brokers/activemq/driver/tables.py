"""Makes ActiveMQ's tables before any node starts, as an operator would.

A node that makes them itself alters them at every start, under the master, and waits on its row lock.
"""

import pymysql

from onemaster.core.errors import HarnessError
from onemaster.topologies.brokers.activemq.driver.jvm import Jvm
from onemaster.topologies.contracts.driver import DatabaseLogin
from onemaster.topologies.databases.mysql.server import connect


def create_tables(jvm: Jvm, login: DatabaseLogin) -> None:
    """By the statements of the release under test."""
    store = jvm.gateway.jvm.org.apache.activemq.store.jdbc
    statements = store.Statements()
    store.adapter.MySqlJDBCAdapter().setStatements(statements)
    try:
        connection = connect(login.address, login.user, login.password, login.schema)
        with connection, connection.cursor() as cursor:
            for statement in statements.getCreateSchemaStatements():
                cursor.execute(statement)
    except pymysql.MySQLError as error:
        raise HarnessError(f"ActiveMQ's tables could not be made: {error}") from error
