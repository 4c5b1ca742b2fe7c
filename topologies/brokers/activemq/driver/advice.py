"""Which of a node's settings are known to cause a failure. The knowledge is the linter's."""

from onemaster.topologies.brokers.activemq.driver.configuration import Configuration
from onemaster.topologies.brokers.activemq.driver.installation import Installation
from onemaster.topologies.brokers.activemq.driver.settings import SCHEDULER_PLACE, SOCKET_TIMEOUT
from onemaster.topologies.brokers.activemq.lint.leases import resumes_after_an_outage
from onemaster.topologies.brokers.activemq.lint.linter import lint
from onemaster.topologies.brokers.activemq.xml.reader import parse_config
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.plan import imagined_plans
from onemaster.topologies.contracts.topology import Settings, Topology

_ANY = ("",)
_DRAWN = "SCHEDULE"
# The requirements, or families, whose faults can bring each mistake out.
_SHOWN_BY = {
    "lease-lapses": _ANY,
    "lease-shared-identity": _ANY,
    "locking-off": _ANY,
    "deletes-on-startup": _ANY,
    "slave-gives-up": _ANY,
    "lease-without-handler": ("DB", "LEASE-6", _DRAWN),
    "lease-local-clock": ("LEASE-3", _DRAWN),
    "row-lock": ("DB", _DRAWN),
    "file-lock-unchecked": ("FILE-1", "NFS-3", "NFS-4", _DRAWN),
    "scheduler-unshared": ("MSG-5", _DRAWN),
    "sync-off": ("MSG-7", "MSG-9", "NFS", _DRAWN),
}


def advise(installation: Installation, topology: Topology, requirement: str, settings: Settings) -> list[str]:
    if topology.has(Trait.PAIR):
        return []
    files = {
        plan.name: Configuration(installation, plan, settings).as_xml() for plan in imagined_plans(topology)
    }
    configs = [parse_config(name, xml, {}) for name, xml in files.items()]
    advice = {
        each.rule: f"{each.message} {each.fix}"
        for each in lint(configs).findings
        if requirement.startswith(_SHOWN_BY.get(each.rule, ()))
    }
    if "scheduler-unshared" in advice:  # the linter's words name folders, which are the sandbox's
        advice["scheduler-unshared"] = (
            "The nodes do not share the scheduler's store. Set schedulerDirectory to one shared folder."
        )
        if settings[SCHEDULER_PLACE] == "private":
            advice["scheduler-unshared"] += (
                f" If yours is one, say so: --broker-set={SCHEDULER_PLACE}=shared."
            )
    if requirement == "MSG-5" and settings.get("schedulerSupport") == "false":
        advice["scheduler"] = 'With schedulerSupport=false a delay is ignored. Set schedulerSupport="true".'
    if requirement.startswith(("DB", "LEASE-6", _DRAWN)):
        for note in resumes_after_an_outage(configs[0]):
            advice["resumes"] = note.message
    on_database = topology.has(Trait.DATABASE)
    if on_database and not int(settings[SOCKET_TIMEOUT]) and requirement.startswith(("DB-3", _DRAWN)):
        advice["timeout"] = (
            f"With {SOCKET_TIMEOUT}=0 a check of the lock hangs on a dead link, and the master stays open. "
            f"Set {SOCKET_TIMEOUT} in the JDBC URL, below lockAcquireSleepInterval less lockKeepAlivePeriod. "
            "queryTimeout does not do instead."
        )
    return list(advice.values())
