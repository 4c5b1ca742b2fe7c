"""These need an engine, so they run only when named: `make test-docker`."""

import pytest

from onemaster.topologies.runtimes.docker.engine.connection import why_no_engine
from onemaster.topologies.runtimes.docker.network.testbed import Testbed


@pytest.fixture(scope="session", autouse=True)
def engine():
    if obstacle := why_no_engine():
        pytest.exit(f"This {obstacle}. `make test-docker` does that for these tests.", 4)


@pytest.fixture(scope="session")
def testbed():
    testbed = Testbed()
    yield testbed
    testbed.close()
