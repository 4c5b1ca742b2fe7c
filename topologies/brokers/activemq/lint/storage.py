"""Mistakes that lose messages, or keep them where the next master cannot find them."""

from collections.abc import Iterator

from onemaster.topologies.brokers.activemq.lint import fixes, paths
from onemaster.topologies.brokers.activemq.lint.findings import Mistake, Node, Severity
from onemaster.topologies.brokers.activemq.xml.engines import MARIADB, MYSQL
from onemaster.topologies.brokers.activemq.xml.model import (
    HOST_NAME,
    BrokerConfig,
    Database,
    Note,
    Setting,
    StoreKind,
)

_OR_APART = "If these are not nodes of one group, lint them one at a time."
_STALE = "a node takes over with the index that it had when it was last master"


def is_not_persistent(node: Node) -> Iterator[Mistake]:
    config = node.config
    if not config.persistent.value or config.store.value.kind is StoreKind.MEMORY:
        message = "Messages are kept only in memory, and no lock is taken: they die with the node."
        fix = (
            f"Remove persistenceAdapter. {fixes.put_kahadb()}"
            if config.persistent.value
            else "Remove persistent."
        )
        yield Mistake(config.store.line, message, fix)


def deletes_on_startup(node: Node) -> Iterator[Mistake]:
    setting = node.config.deletes_on_startup
    if setting.value:
        message = f"With {setting} this node empties the store as it starts or takes over."
        yield Mistake(setting.line, message, f"Remove {setting.name}.")


def does_not_sync(node: Node) -> Iterator[Mistake]:
    syncs = node.config.store.value.syncs
    # An unknown ends the rule, so it must not come before a journal that is known to be at fault.
    for setting in sorted(syncs, key=lambda each: not each.known):
        if not setting.value:
            message = (
                f"With {setting.name}={setting.text} sends are confirmed before they reach the disk: "
                "a power loss takes them."
            )
            fix = "Remove journalDiskSyncStrategy and enableJournalDiskSyncs, wherever either is set."
            yield Mistake(setting.line, message, fix)


def looks_local(node: Node) -> Iterator[Mistake]:
    if node.replicates:
        return
    store = node.config.store.value
    for order in (each for each in store.misorders if each.late == "directory"):
        message = (
            f"{order.early} takes effect before directory does, so the inner stores are made in "
            "./activemq-data/mKahaDB: nodes that start in different directories do not share them."
        )
        yield Mistake(order.line, message, f"Move {order.early} after directory.")
    for directory in store.directories:
        if node.config.store.given:
            fix = f'Set directory="{fixes.SHARED_STORE}" on this store. {fixes.YOUR_MOUNT}'
        else:
            fix = fixes.put_kahadb()
        if HOST_NAME in directory.text:
            message = f"The store is in {directory.text}, which differs on each node: all are masters."
            yield Mistake(directory.line, message, fix)
        elif paths.is_relative(directory):
            message = (
                f"The store's directory, {directory.text}, is relative: "
                "nodes share it only if they start in one working directory."
            )
            yield Mistake(directory.line, message, fix, Severity.WARNING)
    if store.database and store.database.embedded:
        message = "The database is embedded in this node's process, so no other node can use it meanwhile."
        yield Mistake(
            store.database.line, message, "Point dataSource at a database server.", Severity.WARNING
        )


def index_looks_local(node: Node) -> Iterator[Mistake]:
    store = node.config.store.value
    for index in () if node.replicates else store.indexes:
        if not any(paths.is_beside(index, each) for each in store.directories):
            message = (
                f"The index is in {index.text}, away from the journal. Unless all nodes share it, {_STALE}."
            )
            yield Mistake(index.line, message, "Remove indexDirectory.", Severity.WARNING)


def unseen_places(node: Node) -> Iterator[Note]:
    """No rule turns on these: one file never proves a folder shared, nor an address a database."""
    if not node.config.store.known or node.replicates:
        return
    file, store = node.config.file, node.config.store.value
    for directory in store.directories:
        if node.alone and not directory.known:
            yield Note(
                file, directory.line, f"Make sure that {directory.text} is on a mount that all nodes share."
            )
    if store.database and store.database.on_loopback:
        message = (
            "The database's address is the node's own host. Make sure that it leads to one server from all."
        )
        yield Note(file, store.database.line, message)
    if not node.alone and store.database and not (store.database.embedded or store.database.address):
        message = "The database's address is not known, so it was not compared with the other nodes'."
        yield Note(file, store.database.line, message)


def stores_differ(config: BrokerConfig, peer: BrokerConfig) -> Iterator[Mistake]:
    if config.replication or peer.replication:
        return
    mine, theirs = config.store.value, peer.store.value
    if StoreKind.MEMORY in (mine.kind, theirs.kind):
        return
    fix = f"Give both nodes the same store. {_OR_APART}"
    if not (config.store.given or peer.store.given):
        fix = f"On every node: {fixes.put_kahadb()} {_OR_APART}"
    place = f"{peer.file}:{theirs.line}"
    if mine.kind is not theirs.kind:
        yield Mistake(
            mine.line, f"This node has {mine.kind.value}, but {place} has {theirs.kind.value}.", fix
        )
        return
    if len(mine.directories) != len(theirs.directories):
        yield Mistake(mine.line, f"This store is spread over other directories than {place}.", fix)
        return
    yield from _databases_differ("store", mine.database, theirs.database, peer)
    for own, other in zip(_by_name(mine.directories), _by_name(theirs.directories), strict=True):
        if HOST_NAME not in own.text and paths.differ(own, other):
            message = (
                f"The store is in {own.text}, but that of {peer.file}:{other.line} is in {other.text}: "
                "neither node sees the other's messages."
            )
            yield Mistake(own.line, message, fix)
    indexes = [sorted(each.indexes, key=lambda one: paths.normal(one.text)) for each in (mine, theirs)]
    if len(indexes[0]) != len(indexes[1]) or any(map(paths.differ, *indexes)):
        message = f"This store's index is not where that of {place} is: {_STALE}."
        yield Mistake(
            indexes[0][0].line if indexes[0] else mine.line, message, "On every node: Remove indexDirectory."
        )
    if mine.table and theirs.table:
        yield from _tables_differ("message", mine.table, theirs.table, mine.database, peer)


def locks_differ(config: BrokerConfig, peer: BrokerConfig) -> Iterator[Mistake]:
    if config.replication or peer.replication or config.store.value.kind is not peer.store.value.kind:
        return
    if config.locking is None or peer.locking is None:
        return
    mine, theirs = config.locking.locker.value, peer.locking.locker.value
    if mine.kind is not theirs.kind:
        message = (
            f"This node takes {mine.kind.value}, but {peer.file}:{theirs.line} takes {theirs.kind.value}: "
            "one does not keep out the other."
        )
        fix = f"Give both nodes the same locker, lockKeepAlivePeriod and ioExceptionHandler. {_OR_APART}"
        yield Mistake(mine.line, message, fix)
    elif mine.database and theirs.database:
        if (mine.database, theirs.database) != (config.store.value.database, peer.store.value.database):
            yield from _databases_differ("lock", mine.database, theirs.database, peer)
        yield from _tables_differ("lock", mine.table, theirs.table, mine.database, peer)


def _by_name(directories: tuple[Setting[str], ...]) -> list[Setting[str]]:
    return [*directories[:1], *sorted(directories[1:], key=lambda each: paths.normal(each.text))]


def _databases_differ(
    what: str, mine: Database | None, theirs: Database | None, peer: BrokerConfig
) -> Iterator[Mistake]:
    if not (mine and theirs):
        return
    place = f"{peer.file}:{theirs.line}"
    if mine.address and theirs.address and mine.address != theirs.address:
        doubt = f"has another address than in {place}. Unless both lead to one server"
    elif None not in (mine.schema, theirs.schema) and mine.schema != theirs.schema:
        doubt = f"is used through another schema or user than in {place}. Unless both lead to the same tables"
    else:
        return
    message = f"The {what}'s database {doubt}, both nodes become master."
    yield Mistake(mine.line, message, f"Give both nodes the same data source. {_OR_APART}", Severity.WARNING)


def _tables_differ(
    what: str, mine: Setting[str], theirs: Setting[str], database: Database | None, peer: BrokerConfig
) -> Iterator[Mistake]:
    message = f"The {what} table is {mine.value}, but in {peer.file}:{theirs.line} it is {theirs.value}."
    fix = f"Give both nodes the same statements. {_OR_APART}"
    if mine.value.upper() != theirs.value.upper():
        yield Mistake(mine.line, message, fix)
    elif mine.value != theirs.value and database and database.engine in (MYSQL, MARIADB):
        message += f" On Linux, {database.engine.name} takes them for two tables by default."
        yield Mistake(mine.line, message, fix, Severity.WARNING)
