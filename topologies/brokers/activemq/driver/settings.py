"""The settings that ActiveMQ can be given: where each goes in activemq.xml, and what it may be."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from onemaster.core.errors import SetupError
from onemaster.topologies.brokers.activemq.xml.model import HandlerKind
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LOCK_INTERVAL, Settings, Topology

NODE = "{node}"
"""In a name, it stands for each node's own."""

HANDLER = "ioExceptionHandler"
SOCKET_TIMEOUT = "socketTimeout"
SESSION_TIMEOUT = "lockSessionTimeout"
SCHEDULER_PLACE = "schedulerPlace"
REPLICATION_TIMEOUT = "replicationTimeout"

SCHEDULER = {"schedulerSupport": "true"}
"""Off unless needed: the file lock of the scheduler's store would stand in for the lock under test."""


class Owner(Enum):
    BROKER = auto()
    ADAPTER = auto()
    LOCKER = auto()
    HANDLER = auto()
    HARNESS = auto()
    """Not an attribute: it chooses an element, a folder, or an option of the data source."""


@dataclass(frozen=True)
class Form:
    pattern: str
    description: str


@dataclass(frozen=True)
class Knob:
    owner: Owner
    form: Form
    needs: Trait = Trait.ONE_MASTER
    """Of the topologies that have it."""


def _one_of(*words: str) -> Form:
    return Form("|".join(words), f"one of {', '.join(words)}")


FLAG = _one_of("true", "false")
_COUNT = Form(r"[0-9]{1,9}", "a whole number")
_PERIOD = Form(r"[0-9]{1,9}", "a whole number of milliseconds")
_INTERVAL = Form(r"0*[1-9][0-9]{0,8}", "a whole number of milliseconds above 0")
_SECONDS = Form(r"-1|[0-9]{1,6}", "a whole number of seconds, or -1")
_SIZE = Form(r"[0-9]{1,10}(?: ?[kKmMgG][bB]?)?", "a size, such as 32mb")
# Spring would run #{...} as code, so a name keeps to what ActiveMQ allows in one.
_NAME = Form(rf"(?:[A-Za-z0-9._:-]|{re.escape(NODE)}){{1,100}}", f"letters, digits, any of ._:- and {NODE}")
_WORDS = Form(r"[^#$]{0,200}", "at most 200 characters, with no # or $")

_FILES, _JDBC = Trait.SHARED_FOLDER, Trait.DATABASE

KNOBS = {
    "brokerName": Knob(Owner.BROKER, _NAME),
    "deleteAllMessagesOnStartup": Knob(Owner.BROKER, FLAG),
    "restartAllowed": Knob(Owner.BROKER, FLAG),
    "schedulerSupport": Knob(Owner.BROKER, FLAG),
    SCHEDULER_PLACE: Knob(Owner.HARNESS, _one_of("shared", "by-name", "private", "memory")),
    KEEP_ALIVE: Knob(Owner.ADAPTER, _PERIOD),
    "useLock": Knob(Owner.ADAPTER, FLAG),
    "stopOnError": Knob(Owner.ADAPTER, FLAG),
    "journalDiskSyncStrategy": Knob(Owner.ADAPTER, _one_of("always", "periodic", "never"), _FILES),
    "journalMaxFileLength": Knob(Owner.ADAPTER, _SIZE, _FILES),
    "checkpointInterval": Knob(Owner.ADAPTER, _PERIOD, _FILES),
    "cleanupInterval": Knob(Owner.ADAPTER, _PERIOD, _FILES),
    "compactAcksAfterNoGC": Knob(Owner.ADAPTER, _COUNT, _FILES),
    "checkForCorruptJournalFiles": Knob(Owner.ADAPTER, FLAG, _FILES),
    "checksumJournalFiles": Knob(Owner.ADAPTER, FLAG, _FILES),
    "ignoreMissingJournalfiles": Knob(Owner.ADAPTER, FLAG, _FILES),
    "concurrentStoreAndDispatchQueues": Knob(Owner.ADAPTER, FLAG, _FILES),
    "createTablesOnStartup": Knob(Owner.ADAPTER, FLAG, _JDBC),
    SOCKET_TIMEOUT: Knob(Owner.HARNESS, _PERIOD, _JDBC),
    SESSION_TIMEOUT: Knob(Owner.HARNESS, _INTERVAL, Trait.ROW_LOCK),
    LOCK_INTERVAL: Knob(Owner.LOCKER, _INTERVAL),
    "failIfLocked": Knob(Owner.LOCKER, FLAG),
    "queryTimeout": Knob(Owner.LOCKER, _SECONDS, _JDBC),
    "leaseHolderId": Knob(Owner.LOCKER, _NAME, Trait.LEASE),
    "maxAllowableDiffFromDBTime": Knob(Owner.LOCKER, _PERIOD, Trait.LEASE),
    "handleStartException": Knob(Owner.LOCKER, FLAG, Trait.LEASE),
    HANDLER: Knob(Owner.HARNESS, _one_of(*(kind.value for kind in HandlerKind))),
    "ignoreAllErrors": Knob(Owner.HANDLER, FLAG),
    "ignoreNoSpaceErrors": Knob(Owner.HANDLER, FLAG),
    "ignoreSQLExceptions": Knob(Owner.HANDLER, FLAG),
    "sqlExceptionMessage": Knob(Owner.HANDLER, _WORDS),
    "stopStartConnectors": Knob(Owner.HANDLER, FLAG),
    "resumeCheckSleepPeriod": Knob(Owner.HANDLER, _INTERVAL),
    "systemExitOnShutdown": Knob(Owner.HANDLER, FLAG),
    "waitForSlave": Knob(Owner.BROKER, FLAG, Trait.PAIR),
    "shutdownOnMasterFailure": Knob(Owner.BROKER, FLAG, Trait.PAIR),
    "shutdownOnSlaveFailure": Knob(Owner.BROKER, FLAG, Trait.PAIR),
    REPLICATION_TIMEOUT: Knob(Owner.HARNESS, _INTERVAL, Trait.PAIR),
    "userName": Knob(Owner.HARNESS, _WORDS, Trait.PAIR),
    "password": Knob(Owner.HARNESS, _WORDS, Trait.PAIR),
}


def settings_for(requirement: str, topology: Topology, release: tuple[int, ...]) -> Settings:
    if requirement == "MSG-11" and release >= (5, 14):  # older ones do not compact acks
        return {"compactAcksAfterNoGC": "1"}  # one file for each clean-up that frees none, not for ten
    if requirement == "SCHEDULE-1" and not topology.has(_JDBC):
        return SCHEDULER
    # With checks of the lock file, two masters take turns, and the hazard shows only as a broken store.
    if requirement == "FILE-2":
        return {KEEP_ALIVE: "0"}
    return {"waitForSlave": "false"} if requirement == "PURE-10" else {}


def safest_settings(topology: Topology, scale: float) -> Settings:
    """docs/activemq.md gives the reason for each."""
    periods = {KEEP_ALIVE: 1000, LOCK_INTERVAL: 1000}
    settings = {"brokerName": NODE, SCHEDULER_PLACE: "shared", HANDLER: HandlerKind.DEFAULT.value}
    if topology.has(_JDBC):
        periods |= {KEEP_ALIVE: 500, SOCKET_TIMEOUT: 2000}
        settings["createTablesOnStartup"] = "false"
    if topology.has(Trait.LEASE):
        periods |= {LOCK_INTERVAL: 3000, "maxAllowableDiffFromDBTime": 500}
        settings |= {HANDLER: HandlerKind.LEASE.value, "stopStartConnectors": "false"}
    if topology.has(Trait.PAIR):
        periods[REPLICATION_TIMEOUT] = 3000
        settings["waitForSlave"] = "true"
    return settings | {name: str(max(1, round(period * scale))) for name, period in periods.items()}


def of_release(release: tuple[int, ...], topology: Topology) -> Settings:
    """Where an old release cannot have the safest settings."""
    settings = {}
    if topology.leased and release < (5, 11):
        settings[HANDLER] = HandlerKind.JDBC.value
    if topology.leased and release < (5, 8):  # its locker overwrites whatever lease it was given with this
        settings[LOCK_INTERVAL] = "5000"
    return settings


def owned_by(owner: Owner, topology: Topology, settings: Settings) -> dict[str, str]:
    """One run may cover several topologies, so a setting is left out of those that lack it."""
    knobs = ((name, KNOBS[name]) for name in settings)
    return {name: settings[name] for name, knob in knobs if knob.owner is owner and topology.has(knob.needs)}


def verify(settings: Settings) -> None:
    for name, value in settings.items():
        if name not in KNOBS:
            raise SetupError(
                f"{name!r} is not a setting. Choose from: {', '.join(sorted(KNOBS, key=str.lower))}"
            )
        if not re.fullmatch(KNOBS[name].form.pattern, value):
            raise SetupError(f"{name} must be {KNOBS[name].form.description}")
