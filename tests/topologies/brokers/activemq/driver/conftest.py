import pytest

from onemaster.core.errors import SetupError
from onemaster.core.options import Given
from onemaster.topologies.brokers.choice import BrokerChoice


@pytest.fixture(scope="session")
def activemq():
    """The driver of the installed ActiveMQ."""
    try:
        return BrokerChoice(Given({"--broker": ["activemq"]})).open()
    except SetupError as error:
        pytest.skip(str(error))
