"""What pure master/slave adds to a `<broker>` of ActiveMQ 5.7."""

from xml.etree.ElementTree import Element, SubElement

from onemaster.topologies.brokers.activemq.driver.settings import REPLICATION_TIMEOUT
from onemaster.topologies.contracts.plan import NodePlan
from onemaster.topologies.contracts.topology import Settings


def join_pair(broker: Element, plan: NodePlan, settings: Settings) -> None:
    timeout = settings[REPLICATION_TIMEOUT]
    # "Inital" is ActiveMQ's spelling.
    options = (
        f"wireFormat.maxInactivityDuration={timeout}&wireFormat.maxInactivityDurationInitalDelay={timeout}"
    )
    login = {name: settings[name] for name in ("userName", "password") if name in settings}
    broker.set("schedulerDirectory", f"{plan.data_folder}/scheduler")
    if plan.master:
        broker.attrib.pop("waitForSlave", None)  # after a takeover it would wait for a slave of its own
        remote = {"remoteURI": f"tcp://{plan.master}?{options}", **login}
        SubElement(SubElement(broker, "services"), "masterConnector", remote)
        return
    (connectors,) = broker.iter("transportConnectors")
    SubElement(connectors, "transportConnector", name="slave", uri=f"tcp://{plan.replication}?{options}")
    if login:
        plugin = SubElement(
            SubElement(broker, "plugins"), "simpleAuthenticationPlugin", anonymousAccessAllowed="true"
        )
        user = {
            "username": login.get("userName", ""),
            "password": login.get("password", ""),
            "groups": "slaves",
        }
        SubElement(SubElement(plugin, "users"), "authenticationUser", user)
