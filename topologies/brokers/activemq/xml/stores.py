"""Reads a persistence adapter and its locker."""

from dataclasses import replace

from onemaster.topologies.brokers.activemq.xml.beans import Bean, Property
from onemaster.topologies.brokers.activemq.xml.databases import read_database, read_table
from onemaster.topologies.brokers.activemq.xml.engines import POSTGRESQL, UNKNOWN
from onemaster.topologies.brokers.activemq.xml.model import (
    Database,
    Locker,
    Locking,
    LockKind,
    Misorder,
    Setting,
    Store,
    StoreKind,
)
from onemaster.topologies.brokers.activemq.xml.settings import Attributes, flag, number
from onemaster.topologies.brokers.activemq.xml.xml_tree import ConfigError
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LOCK_INTERVAL

MAX_INNER_STORES = 500

_DEFAULT_INTERVAL = 10_000
_JDBC_KEEP_ALIVE = 30_000
_JDBC = "jdbcPersistenceAdapter"
_DEFAULT_DIRECTORIES = {"kahaDB": "KahaDB", "mKahaDB": "activemq-data/mKahaDB", _JDBC: "."}
_LOCKERS = {
    "shared-file-locker": LockKind.FILE,
    "database-locker": LockKind.ROW,
    "transact-database-locker": LockKind.ROW,
    "lease-database-locker": LockKind.LEASE,
}


def read_store(
    settings: Attributes, adapter: Bean, broker_name: Setting[str], home: Setting[str] | None
) -> Store:
    """`home` is where the broker puts the store that it makes for itself when the file has none."""
    if adapter.kind == "memoryPersistenceAdapter":
        return Store(StoreKind.MEMORY, adapter.line)
    if adapter.kind not in _DEFAULT_DIRECTORIES:
        raise settings.unknown(adapter, "store")
    directory = home or _directory(settings, adapter)
    locking = _locking(settings, adapter, broker_name, directory)
    if adapter.kind == "kahaDB":
        syncs, indexes = (_syncs(settings, adapter),), _index(settings, adapter)
        return Store(StoreKind.FILES, adapter.line, locking, (directory,), syncs, indexes=indexes)
    if adapter.kind == "mKahaDB":
        return _multiple(settings, adapter, broker_name, locking)
    table = read_table(settings, adapter, "messageTableName", "ACTIVEMQ_MSGS")
    database = _database(settings, adapter.last("dataSource"), adapter)
    return Store(StoreKind.JDBC, adapter.line, locking, database=database, table=table)


def _multiple(settings: Attributes, adapter: Bean, broker_name: Setting[str], locking: Locking) -> Store:
    holder = adapter.last("filteredPersistenceAdapters")
    entries = settings.beans.members(holder) if holder else []
    if len(entries) > MAX_INNER_STORES:
        cause = f"mKahaDB has more stores than the limit of {MAX_INNER_STORES}"
        raise ConfigError(settings.file, adapter.line, cause)
    home = locking.guarded_directory
    directories, syncs = [home], []
    indexes: list[Setting[str]] = []
    # The inner stores take mKahaDB's directory and useLock as they are when the list is set.
    late = {
        name: Misorder(holder.line, holder.name, name)
        for name in ("directory", "useLock")
        if holder and _is_before(adapter, holder, adapter.last(name))
    }
    misorders = [late["useLock"]] if "useLock" in late and _is_off(locking.enabled) else []
    inner_locks = not misorders
    for entry in map(settings.beans.bean, entries):
        held = entry.last("persistenceAdapter", "adapter")
        journal = settings.beans.one(held) if held else None
        if journal is None or journal.kind != "kahaDB":
            raise settings.unknown(journal or entry, "store")
        syncs.append(_syncs(settings, journal))
        directory = _directory(settings, journal)
        indexes += _index(settings, journal)
        if directory.given:
            directories.append(directory)
        elif "directory" in late:
            misorders.append(late["directory"])
        # The inner stores lock only if mKahaDB does not. They start in order, so the first lock decides.
        if inner_locks and _is_off(locking.enabled) and _locks_at_start(settings, entry, journal):
            locking = _locking(settings, journal, broker_name, directory if directory.given else home)
    return Store(
        StoreKind.FILES,
        adapter.line,
        locking,
        tuple(directories),
        tuple(syncs),
        indexes=tuple(indexes),
        misorders=tuple(dict.fromkeys(misorders)),
    )


def _locks_at_start(settings: Attributes, entry: Bean, journal: Bean) -> bool:
    """A store for each destination may open only when first used, too late to keep a slave out."""
    per_destination = settings.read(entry, "perDestination", flag, False)
    return not per_destination.value and not _is_off(settings.read(journal, "useLock", flag, True))


def _is_off(setting: Setting[bool]) -> bool:
    return setting.known and not setting.value


def _directory(settings: Attributes, adapter: Bean) -> Setting[str]:
    return settings.read(adapter, "directory", str, _DEFAULT_DIRECTORIES[adapter.kind])


def _index(settings: Attributes, journal: Bean) -> tuple[Setting[str], ...]:
    directory = settings.read(journal, "indexDirectory", str, "")
    return (directory,) if directory.given else ()


def _database(settings: Attributes, source: Property | None, adapter: Bean) -> Database:
    if source is None:  # the broker then starts a Derby of its own
        return Database(adapter.line, embedded=True)
    database = read_database(settings, source)
    holder = adapter.last("adapter")
    if (
        database.engine is UNKNOWN
        and holder
        and "postgresql-jdbc-adapter" in (each.name for each in holder.elements)
    ):
        return replace(database, engine=POSTGRESQL)
    return database


def _syncs(settings: Attributes, journal: Bean) -> Setting[bool]:
    found = journal.last("journalDiskSyncStrategy", "enableJournalDiskSyncs")
    if found and found.name == "enableJournalDiskSyncs":
        return settings.convert(found, flag)
    return settings.read(journal, "journalDiskSyncStrategy", _always, True)


def _always(strategy: str) -> bool:
    if strategy.lower() not in ("always", "periodic", "never"):
        raise ValueError("always, periodic or never")
    return strategy.lower() == "always"


def _locking(
    settings: Attributes, adapter: Bean, broker_name: Setting[str], directory: Setting[str]
) -> Locking:
    is_jdbc = adapter.kind == _JDBC
    default_locker = Bean("database-locker" if is_jdbc else "shared-file-locker", adapter.line)
    holder = adapter.last("locker", "databaseLocker")
    return Locking(
        element=adapter.kind,
        enabled=settings.read(adapter, "useLock", flag, True, "useDatabaseLock"),
        keep_alive=settings.read(adapter, KEEP_ALIVE, number, _JDBC_KEEP_ALIVE if is_jdbc else 0),
        stop_on_error=settings.read(adapter, "stopOnError", flag, False),
        locker=settings.part(
            holder, default_locker, lambda bean: _locker(settings, bean, adapter, broker_name, directory)
        ),
        guarded_directory=directory,
    )


def _locker(
    settings: Attributes, locker: Bean, adapter: Bean, broker_name: Setting[str], directory: Setting[str]
) -> Locker:
    if locker.kind not in _LOCKERS:
        raise settings.unknown(locker, "locker")
    if misplaced := locker.last(KEEP_ALIVE):
        settings.note(misplaced.line, f"ActiveMQ refuses {KEEP_ALIVE} here: it belongs on <{adapter.kind}>.")
    holder = adapter.last("locker", "databaseLocker")
    # These setters of the adapter pass the interval to whichever locker it has at that moment.
    passed_on = adapter.last(LOCK_INTERVAL, "databaseLockedWaitDelay")
    interval = settings.read(locker, LOCK_INTERVAL, number, _DEFAULT_INTERVAL)
    discarded = passed_on if _is_before(adapter, passed_on, holder) else None
    if passed_on and not discarded:
        interval = settings.convert(passed_on, number)
    # A locker copies the adapter's directory once, when it is attached.
    attached, own_directory = holder or passed_on, adapter.last("directory")
    is_inherited = own_directory is None and directory.text != _DEFAULT_DIRECTORIES[adapter.kind]
    if attached and (is_inherited or _is_before(adapter, attached, own_directory)):
        default = _DEFAULT_DIRECTORIES[adapter.kind]
        directory = Setting(attached.name, attached.line, default, given=False, text=default)
    holder_id = settings.read(locker, "leaseHolderId", str, "")
    database, misorders = _lock_database(settings, locker, adapter)
    own_statements = locker.last("statements") or adapter.kind != _JDBC
    return Locker(
        kind=_LOCKERS[locker.kind],
        line=locker.line,
        interval=interval,
        overridden_interval=discarded.line if discarded else None,
        interval_is_adapters=bool(passed_on and not discarded),
        directory=directory,
        inherits_directory=is_inherited,
        fail_if_locked=settings.read(locker, "failIfLocked", flag, False),
        holder=holder_id if holder_id.given else broker_name,
        max_clock_difference=settings.read(locker, "maxAllowableDiffFromDBTime", number, 0),
        gives_up_on_error=settings.read(locker, "handleStartException", flag, False),
        table=read_table(settings, locker if own_statements else adapter, "lockTableName", "ACTIVEMQ_LOCK"),
        database=database,
        misorders=misorders,
    )


def _lock_database(
    settings: Attributes, locker: Bean, adapter: Bean
) -> tuple[Database | None, tuple[Misorder, ...]]:
    if _LOCKERS[locker.kind] is LockKind.FILE:
        return None, ()
    if adapter.kind != _JDBC:
        source = locker.last("dataSource")
        return read_database(settings, source) if source else None, ()
    # As a locker is attached, the adapter replaces its data source: with lockDataSource if that is set by
    # then, and else with whichever it gave the first locker. The interval attaches one if there is none.
    holder, interval = adapter.last("locker", "databaseLocker"), adapter.last(LOCK_INTERVAL)
    if _is_before(adapter, holder, interval):
        interval = None
    store_source, own_source = adapter.last("dataSource"), adapter.last("lockDataSource")
    source = meant = own_source or store_source
    if own_source is None or _is_before(adapter, holder or interval, own_source):
        source = None if _is_before(adapter, interval or holder, store_source) else store_source
    misorders = tuple(
        Misorder(each.line, each.name, meant.name, adapter.is_tag and not each.elements)
        for each in (interval, holder)
        if each and meant and source is not meant and _is_before(adapter, each, meant)
    )
    return _database(settings, source, adapter), misorders


def _is_before(bean: Bean, first: Property | None, second: Property | None) -> bool:
    return bool(first and second and bean.properties.index(first) < bean.properties.index(second))
