"""A conftest.py with one part of each sort. None of them needs a line in the harness."""

from dataclasses import replace

from onemaster.fixtures.clients.contracts.client import Answer, Proof
from onemaster.fixtures.clients.stomp.client import StompClient
from onemaster.fixtures.scenario import Requirement, Trait
from onemaster.fixtures.schedules.faults import PROCESS, FaultKind
from onemaster.reports.checks.check import Outcome, Violation, check
from onemaster.topologies.brokers.reference.driver import ReferenceDriver
from onemaster.topologies.contracts.driver import Broker, RoleReport
from onemaster.topologies.contracts.features import UPGRADE
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.databases.mysql.server import MySql


class Islands(Topology):
    """Every node serves, from a store of its own, and they copy nothing."""

    name = "islands"
    traits = frozenset({"many_masters", Trait.JOURNAL})
    guarantees = ("own.all_serve",)
    sizes = (3,)

    def lay_out(self, site, plans):
        ports = {plan.name: site.new_address(plan.name) for plan in plans}
        return [
            replace(
                plan,
                data_folder=site.own_folder(plan.name),
                members={to: site.link((plan.name, to), at) for to, at in ports.items() if to != plan.name},
            )
            for plan in plans
        ]


class Roleless(ReferenceDriver):
    def cannot_run(self, topology):
        return None

    def role(self, plan, output):
        return super().role(plan, output) and RoleReport(None)


class Upgrading(ReferenceDriver):
    def __init__(self):
        super().__init__()
        self.upgrade_to = ReferenceDriver("acks-not-stored")
        self.upgrade_to.version = "2.0"


class Hasty(StompClient):
    """Its sends return at once, as JMS's do with useAsyncSend."""

    name = "hasty"
    proves = frozenset(Proof) - {Proof.SEND}

    @property
    def witness(self):
        return StompClient(self.driver, {})

    def connect(self, endpoints, listener, seconds, client_id):
        session = super().connect(endpoints, listener, seconds, client_id)
        send = session.send

        def send_and_return(ticket, message, tx):
            listener.on_answer(ticket, Answer.CONFIRMED)
            send(ticket, message, tx)

        session.send = send_and_return
        return session

    def advice(self, failed_checks):
        return ["The hasty client waits for no receipt."] if "no_loss" in failed_checks else []


class OtherSql(MySql):
    name = "othersql"


@check("Every node serves", name="own.all_serve", only_where_guaranteed=True)
def all_serve(evidence):
    started, served = (
        {each.node for each in events} for events in (evidence.named("node_start"), evidence.confirmations)
    )
    return Outcome(len(started), [Violation(f"{node} never served.", []) for node in started - served])


def bounce(now):
    now.node.kill()
    now.node.start()


def onemaster_version():
    """A helper of the team's, and no hook."""


def onemaster_topologies():
    return [Islands()]


def onemaster_brokers():
    return [Broker("roleless", lambda *_: Roleless()), Broker("upgrading", lambda *_: Upgrading())]


def onemaster_clients():
    return [Hasty]


def onemaster_databases():
    return [OtherSql]


def onemaster_checks():
    return [all_serve]


def onemaster_faults():
    return [FaultKind("bounce", PROCESS, 1, bounce, [Trait.LOCK], lasting=False)]


def onemaster_requirements():
    return [Requirement("OWN-1", "All serve", {"many_masters"}), Requirement("OWN-2", "Upgrades", {UPGRADE})]
