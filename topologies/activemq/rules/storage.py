"""Mistakes that lose messages, or keep them where the next master cannot find them."""

from collections.abc import Iterator

from onemaster.topologies.activemq.model import BrokerConfig, Database, Note, Setting, StoreKind
from onemaster.topologies.activemq.rules import paths
from onemaster.topologies.activemq.rules.findings import Mistake, Node, Severity

_OR_APART = "If these are not nodes of one group, lint them one at a time."


def is_not_persistent(node: Node) -> Iterator[Mistake]:
    config = node.config
    if not config.persistent.value or config.store.value.kind is StoreKind.MEMORY:
        message = "Messages are kept only in memory, and no lock is taken: they die with the node."
        fix = "Use a KahaDB or JDBC store." if config.persistent.value else 'Remove persistent="false".'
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
            yield Mistake(setting.line, message, f"Remove {setting.name}: the default syncs every write.")


def looks_local(node: Node) -> Iterator[Mistake]:
    if node.replicates:
        return
    store = node.config.store.value
    for directory in filter(paths.is_relative, store.directories):
        message = (
            f"The store's directory, {directory.text}, is relative: "
            "nodes share it only if they start in one working directory."
        )
        yield Mistake(directory.line, message, "Give an absolute path on the shared mount.", Severity.WARNING)
    if store.database and store.database.embedded:
        message = "The database is embedded in this node's process, so no other node can use it meanwhile."
        yield Mistake(
            store.database.line, message, "Point dataSource at a database server.", Severity.WARNING
        )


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
        if paths.differ(own, other):
            message = (
                f"The store is in {own.text}, but that of {peer.file}:{other.line} is in {other.text}: "
                "neither node sees the other's messages."
            )
            yield Mistake(own.line, message, fix)
    if mine.table and theirs.table:
        yield from _tables_differ("message", mine.table, theirs.table, peer)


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
        yield Mistake(mine.line, message, f"Give both nodes the same locker. {_OR_APART}")
    elif mine.database and theirs.database:
        if (mine.database, theirs.database) != (config.store.value.database, peer.store.value.database):
            yield from _databases_differ("lock", mine.database, theirs.database, peer)
        yield from _tables_differ("lock", mine.table, theirs.table, peer)


def _by_name(directories: tuple[Setting[str], ...]) -> list[Setting[str]]:
    return [*directories[:1], *sorted(directories[1:], key=lambda each: paths.normal(each.text))]


def _databases_differ(
    what: str, mine: Database | None, theirs: Database | None, peer: BrokerConfig
) -> Iterator[Mistake]:
    if mine and theirs and mine.address and theirs.address and mine.address != theirs.address:
        message = (
            f"The {what}'s database has another address than in {peer.file}:{theirs.line}. "
            "Unless both lead to one server, both nodes become master."
        )
        yield Mistake(mine.line, message, f"Give both nodes the same address. {_OR_APART}", Severity.WARNING)


def _tables_differ(
    what: str, mine: Setting[str], theirs: Setting[str], peer: BrokerConfig
) -> Iterator[Mistake]:
    if mine.value.upper() != theirs.value.upper():
        message = f"The {what} table is {mine.value}, but in {peer.file}:{theirs.line} it is {theirs.value}."
        yield Mistake(mine.line, message, f"Give both nodes the same <statements>. {_OR_APART}")
