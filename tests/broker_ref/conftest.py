import pytest

from support.broker_nodes import Nodes


@pytest.fixture
def start(tmp_path):
    nodes = Nodes(tmp_path)
    yield nodes
    nodes.close()


@pytest.fixture(
    params=[*(pytest.param(each, marks=pytest.mark.database) for each in ("lease", "row")), "file"]
)
def shared_store(request, tmp_path):
    """The settings that a group of nodes has in common, for each locker."""
    if request.param == "file":
        return {"dataDirectory": tmp_path / "data"}
    return {"dataSource": request.getfixturevalue("mysql_url")(), "locker": request.param}
