"""Takes the HA settings from a user's activemq.xml. Nothing that the file names is opened or contacted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from onemaster.core.errors import SetupError
from onemaster.core.text import read_text
from onemaster.topologies.brokers.activemq.driver import settings as known
from onemaster.topologies.brokers.activemq.driver import users_places
from onemaster.topologies.brokers.activemq.driver.settings import KNOBS, NODE, Owner
from onemaster.topologies.brokers.activemq.driver.users_database import carry_over, suites_database
from onemaster.topologies.brokers.activemq.lint.findings import LintFinding, Severity
from onemaster.topologies.brokers.activemq.lint.linter import lint
from onemaster.topologies.brokers.activemq.lint.patch import Source, patch
from onemaster.topologies.brokers.activemq.xml.beans import Bean, Property
from onemaster.topologies.brokers.activemq.xml.model import (
    HOST_NAME,
    TOPOLOGY_OF,
    BrokerConfig,
    Locker,
    Locking,
    Setting,
    StoreKind,
    Undecided,
)
from onemaster.topologies.brokers.activemq.xml.reader import legal_name, open_broker, read_broker
from onemaster.topologies.brokers.activemq.xml.settings import flag
from onemaster.topologies.brokers.activemq.xml.xml_tree import ConfigError
from onemaster.topologies.contracts.driver import Imported
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LOCK_INTERVAL, Settings, Topology
from onemaster.topologies.kinds import TOPOLOGIES

MAX_FILES = 9

_NAMES = ("brokerName", "leaseHolderId")
_SYNC = "journalDiskSyncStrategy"
_REPLACED = frozenset(
    {
        *("transportConnectors", "transportConnectorURIs", "managementContext", "useJmx"),
        *("directory", "dataDirectory", "dataDirectoryFile", "tmpDataDirectory", "jobSchedulerStore"),
        *("schedulerDirectory", "schedulerDirectoryFile", "indexDirectory"),
        *("dataSource", "lockDataSource", "adapter", "statements", "createTablesOnStartup"),
    }
)
_READ_BY_THE_MODEL = frozenset(
    {
        *(
            "persistenceAdapter",
            "persistenceFactory",
            "persistent",
            "locker",
            "databaseLocker",
            "useLocalHostBrokerName",
            "filteredPersistenceAdapters",
            known.HANDLER,
        ),
        *("useDatabaseLock", "databaseLockedWaitDelay", "enableJournalDiskSyncs", LOCK_INTERVAL),
    }
)
# Mistakes in where things are, or in the pool. The sandbox would mend them, and the run would then pass.
_LOST_IN_THE_SANDBOX = ("file-lock-outside-store", "store-unshared", "lock-unshared", "lease-uncommitted")
_TAKEN_OF_INNER_STORES = ("directory", "indexDirectory", _SYNC, "enableJournalDiskSyncs")
_RESUME_CHECK_DEFAULT = "5000"


def import_files(files: Sequence[str], overridden: Settings, values: Sequence[Settings]) -> Imported:
    """One file stands for every node. Several are one group, and may differ only in names and places."""
    if len(files) > MAX_FILES:
        raise SetupError(f"more files than the limit of {MAX_FILES}: give the nodes of one group")
    sources = [
        Source(file, read_text(file, encodings=None), own) for file, own in zip(files, values, strict=True)
    ]
    nodes = [_NodeFile(source, overridden) for source in sources]
    configs = [node.config for node in nodes]
    findings = lint(configs).findings
    _refuse_what_a_run_would_hide(configs, findings)
    first = nodes[0]
    for other in nodes[1:]:
        _require_alike(first, other)
    names, assumptions = _names(nodes)
    settings = {**first.settings, **names}
    assumptions += users_places.assumed_of_the_store(configs, findings)
    settings[known.SCHEDULER_PLACE] = users_places.place_as_written(first.config)
    if {**settings, **overridden}["schedulerSupport"] == "true" and known.SCHEDULER_PLACE not in overridden:
        settings[known.SCHEDULER_PLACE], said = users_places.scheduler_place(configs)
        assumptions.append(said)
    settings = {name: value for name, value in settings.items() if name not in overridden}
    taken = ", ".join(f"{name}={value}" for name, value in settings.items())
    remarks = [f"replaced by --broker-set: {', '.join(overridden)}"] if overridden else []
    remarks += (remark for node in nodes for remark in node.remarks(named=len(nodes) > 1))
    remarks += (*first.of_the_database, *assumptions)
    # A path does not show whether it leads to NFS.
    alike = (
        each for each in TOPOLOGIES.values() if each.has(Trait.NFS) and first.topology.has(Trait.LOCAL_FOLDER)
    )
    caveats, (diff, by_hand) = tuple(dict.fromkeys(remarks)), patch(sources)
    return Imported(
        (first.topology, *alike),
        settings,
        (f"{' and '.join(files)}: {first.topology.name}", f"took {taken}", *caveats),
        database=suites_database(first.config),
        files=tuple(files),
        caveats=caveats,
        diff=diff,
        by_hand=by_hand,
    )


def _refuse_what_a_run_would_hide(configs: Sequence[BrokerConfig], findings: Sequence[LintFinding]) -> None:
    embedded = {
        (config.file, database.line)
        for config in configs
        if (database := config.store.value.database) and database.embedded
    }
    for each in (each for each in findings if each.rule in _LOST_IN_THE_SANDBOX):
        if each.severity is Severity.ERROR or (each.file, each.line) in embedded:
            cause = f"{each.message} A run would hide this, since it brings its own folders and database."
            raise ConfigError(each.file, each.line, f"{cause} {each.fix}")


class _NodeFile:
    def __init__(self, source: Source, overridden: Settings) -> None:
        self._reader, self._broker = open_broker(*source)
        self._overridden = overridden
        self._replaced: list[Property] = []
        self._ignored: list[Property] = []
        self._other_remarks: list[tuple[str, str]] = []
        self.of_the_database: list[str] = []
        self.config = read_broker(self._reader, self._broker)
        self.settings: dict[str, str] = {}
        try:
            self.topology, self.locking, self.locker = _pairing(self.config)
            self._take_attributes()
            self._take_from_the_model()
        except Undecided as undecided:
            raise ConfigError(
                source.file, undecided.doubt.line, f"it cannot be tested: {undecided.doubt.reason}"
            ) from None

    def remarks(self, *, named: bool) -> Iterator[str]:
        where = f" in {self.config.file}" if named else ""
        for deed, properties in (("replaced with the sandbox's", self._replaced), ("ignored", self._ignored)):
            if listed := ", ".join(f"{each.name} (line {each.line})" for each in properties):
                yield f"{deed}{where}: {listed}"
        yield from (f"{deed}{where}: {what}" for deed, what in self._other_remarks)
        if outside := ", ".join(f"{name} (line {line})" for name, line in self._reader.unread):
            yield f"ignored{where}, though they can change settings: {outside}"
        for note in dict.fromkeys(self._reader.notes):
            yield f"assumed{where}, at line {note.line}: {note.message}"

    def _take_attributes(self) -> None:
        adapter = self._held(self._broker, "persistenceAdapter", "persistenceFactory")
        beans = {
            Owner.BROKER: self._broker,
            Owner.ADAPTER: adapter,
            Owner.LOCKER: adapter and self._held(adapter, "locker", "databaseLocker"),
            Owner.HANDLER: self._held(self._broker, known.HANDLER),
        }
        self.settings["resumeCheckSleepPeriod"] = _RESUME_CHECK_DEFAULT
        for owner, bean in beans.items():
            for found in bean.properties if bean else ():
                if found.name in _REPLACED:
                    self._replaced.append(found)
                elif found.name in KNOBS and KNOBS[found.name].owner is owner:
                    if found.name not in (*_NAMES, KEEP_ALIVE, LOCK_INTERVAL):
                        is_flag = KNOBS[found.name].form is known.FLAG
                        self._take(found.name, self._reader.convert(found, flag if is_flag else str))
                elif found.name not in _READ_BY_THE_MODEL:
                    self._ignored.append(found)
        if adapter and (inner := adapter.last("filteredPersistenceAdapters")):
            self._other_remarks.append(("replaced", f"mKahaDB (line {adapter.line}) with one KahaDB"))
            for entry in map(self._reader.beans.bean, self._reader.beans.members(inner)):
                journal = self._held(entry, "persistenceAdapter", "adapter")
                found_inside = journal.properties if journal else ()
                self._ignored += (each for each in found_inside if each.name not in _TAKEN_OF_INNER_STORES)
                self._replaced += (each for each in found_inside if each.name in _REPLACED)

    def _take_from_the_model(self) -> None:
        """It knows the defaults, the older names, and which of two settings wins."""
        config, locking, locker = self.config, self.locking, self.locker
        self._take(KEEP_ALIVE, _at_least_zero(locking.keep_alive))
        self._take(LOCK_INTERVAL, locker.interval)
        self._take("useLock", locking.enabled)
        for setting in (locking.stop_on_error, locker.fail_if_locked):  # these may be an inner store's
            if setting.given:
                self._take(setting.name, setting)
        if line := locker.overridden_interval:
            self._other_remarks.append(("ignored", f"the interval on line {line}, as ActiveMQ does"))
        self._take("schedulerSupport", config.scheduler.enabled)
        self.settings[known.HANDLER] = config.handler.value.kind.value
        if self.topology.leased:
            self._take("maxAllowableDiffFromDBTime", _at_least_zero(locker.max_clock_difference))
            if known.HANDLER not in self._overridden:  # the default is that of the file's handler
                self._take("stopStartConnectors", config.handler.value.pauses_connectors)
        if self.topology.has(Trait.DATABASE):
            taken, self.of_the_database = carry_over(config, self.topology, self.settings, self._overridden)
            self.settings |= taken
        elif _SYNC not in self._overridden:
            synced = all(each.value for each in config.store.value.syncs)
            if synced != (self.settings.get(_SYNC, "always") == "always"):
                self.settings[_SYNC] = "always" if synced else "never"

    def _take(self, name: str, setting: Setting[Any]) -> None:
        if name in self._overridden:
            return
        try:
            value = str(setting.value)
            if name != "sqlExceptionMessage":
                value = value.lower()
            known.verify({name: value})
        except Undecided as undecided:
            cause = f"{undecided.doubt.reason}. Give it with --define, or --broker-set={name}=VALUE"
            raise ConfigError(self.config.file, setting.line, cause) from None
        except SetupError as error:
            raise ConfigError(self.config.file, setting.line, str(error)) from None
        self.settings[name] = value

    def _held(self, bean: Bean, *names: str) -> Bean | None:
        holder = bean.last(*names)
        return self._reader.beans.one(holder) if holder else None


def _at_least_zero(setting: Setting[int]) -> Setting[int]:
    """For the settings that anything below 1 switches off."""
    return replace(setting, content=max(0, setting.value)) if setting.known else setting


def _pairing(config: BrokerConfig) -> tuple[Topology, Locking, Locker]:
    if config.replication:
        cause = "this is a slave of pure master/slave, which left ActiveMQ in 5.8; no such file can be tested"
        raise ConfigError(config.file, config.replication.line, cause)
    store = config.store.value
    if store.kind is StoreKind.MEMORY or store.locking is None or not config.persistent.value:
        raise ConfigError(config.file, store.line, "no topology covers a broker with no persistent store")
    locker = store.locking.locker.value
    if (topology := TOPOLOGY_OF.get((store.kind, locker.kind))) is None:
        covered = "; ".join(f"{kind.value} with {lock.value}" for kind, lock in TOPOLOGY_OF)
        cause = (
            f"no topology covers {store.kind.value} with {locker.kind.value}. These can be tested: {covered}"
        )
        raise ConfigError(config.file, locker.line, cause)
    return topology, store.locking, locker


def _require_alike(first: _NodeFile, other: _NodeFile) -> None:
    for name in dict.fromkeys((*first.settings, *other.settings)):
        if first.settings.get(name) != other.settings.get(name):
            cause = f"its {name} is not that of {first.config.file}, and all nodes of a run share one. "
            raise ConfigError(other.config.file, None, cause + "Test one file at a time")


def _names(nodes: Sequence[_NodeFile]) -> tuple[dict[str, str], list[str]]:
    """Only whether the nodes' names differ can matter, so no name of the user's is copied if they do."""
    names, assumptions = {}, []
    written = {"brokerName": [node.config.name for node in nodes]}
    holders = [node.locker.holder for node in nodes]
    if nodes[0].topology.leased and any(each.name == "leaseHolderId" for each in holders):
        written["leaseHolderId"] = holders
    for name, settings in written.items():
        values = [each.value for each in settings if each.known]
        fixed = [value.casefold() for value in values if value != HOST_NAME]
        clash = len(set(fixed)) < len(fixed)
        if len(values) < len(settings) and not clash:
            names[name] = NODE
            assumptions.append(f"assumed: the placeholder in {name} differs on each node")
        elif HOST_NAME in values and not clash:
            names[name] = NODE
        elif len(nodes) == 1 and name == "leaseHolderId":
            names[name] = NODE
            assumptions.append(f"assumed: each node has a {name} of its own; give every node's file to check")
        elif clash or len(nodes) == 1:
            names[name] = legal_name(next(value for value in values if value != HOST_NAME))
            if len(nodes) == 1:
                assumptions.append(f"assumed: every node has this {name}; give every node's file if not")
        else:
            names[name] = NODE
    return names, assumptions
