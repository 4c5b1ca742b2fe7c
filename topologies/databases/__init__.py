"""The database servers, a folder for each."""

from onemaster.core.plugins import Registry
from onemaster.topologies.contracts.database import Database
from onemaster.topologies.databases.mysql.server import MySql
from onemaster.topologies.databases.postgresql.server import PostgreSql

DATABASES = Registry[type[Database]]("databases", lambda: [MySql, PostgreSql])
