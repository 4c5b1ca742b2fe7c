import pytest

from onemaster.topologies.drivers.choice import BrokerChoice
from onemaster.topologies.errors import SetupError


@pytest.fixture(scope="session")
def activemq():
    """The driver of the installed ActiveMQ."""
    try:
        return BrokerChoice("activemq").open()
    except SetupError as error:
        pytest.skip(str(error))
