import pytest

from onemaster.topologies.local.mysql_install import ensure_mysql
from onemaster.topologies.local.mysql_server import MySqlServer


@pytest.fixture(scope="session")
def mysql_url():
    """Call it for the URL of a new, empty schema on a real server."""
    server = MySqlServer(ensure_mysql())
    server.start()

    def new_url():
        login = server.new_schema()
        return f"mysql://{login.user}:{login.password}@{login.address}/{login.schema}"

    yield new_url
    server.close()
