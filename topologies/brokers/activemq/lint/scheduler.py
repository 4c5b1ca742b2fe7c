"""Scheduled messages live in files of their own, whatever the store, and are easily left behind."""

from collections.abc import Iterator

from onemaster.topologies.brokers.activemq.lint import paths
from onemaster.topologies.brokers.activemq.lint.findings import Mistake, Node, Severity
from onemaster.topologies.brokers.activemq.lint.fixes import YOUR_MOUNT
from onemaster.topologies.brokers.activemq.xml.model import (
    HOST_NAME,
    BrokerConfig,
    Doubt,
    Note,
    StoreKind,
    Undecided,
)

_FIX = f'Set schedulerDirectory="/mnt/shared/scheduler" on every <broker>. {YOUR_MOUNT}'
_STAY = "scheduled messages stay behind at a failover"
_INSTALLATION = ("${activemq.data}", "${activemq.base}", "${activemq.home}", "${karaf.data}", "${data}")


def looks_private(node: Node) -> Iterator[Mistake]:
    config, scheduler = node.config, node.config.scheduler
    if not _keeps_jobs(config):
        return
    directory = scheduler.directory
    if scheduler.in_memory:
        yield _mistake(config, directory.line, f"The scheduler's store is in memory: {_STAY}.", _fix(config))
        return
    if any(_is_plainly_elsewhere(config, peer) for peer in (*node.earlier, *node.later)):
        return  # the comparison reports it, as an error
    stores = config.store.value.directories
    beside_store = any(paths.is_beside(directory, each) for each in stores)
    if HOST_NAME in directory.text:
        message = f"The scheduler's store is in {directory.text}, which differs on each node: {_STAY}."
        yield _mistake(config, directory.line, message, _FIX)
        return
    if node.alone and not directory.given:
        doubt = "Unless every node has this brokerName, and this dataDirectory on a shared mount"
    elif paths.is_relative(directory):
        doubt = "Unless all nodes start in one working directory"
    elif beside_store:
        return
    elif directory.text.startswith(_INSTALLATION):
        doubt = "Unless that part of the installation is on a shared mount"
    elif stores and not directory.given:
        doubt = "That is away from the store. Unless it is on a shared mount too"
    elif isinstance(directory.content, Doubt):
        raise Undecided(directory.content)
    else:
        return
    message = f"The scheduler's store is in {directory.text}. {doubt}, {_STAY}."
    yield _mistake(config, directory.line, message, _fix(config), Severity.WARNING)


def is_purged(node: Node) -> Iterator[Mistake]:
    purges = node.config.scheduler.purges
    if purges and node.config.scheduler.enabled.value and purges.value:
        message = f"With {purges} this node deletes all scheduled messages as it takes over."
        yield Mistake(purges.line, message, f"Remove {purges.name}.", requirement="MSG-5")


def unseen_mount(config: BrokerConfig) -> Iterator[Note]:
    """Only a folder beside the store's is shared if that is."""
    enabled, directory = config.scheduler.enabled, config.scheduler.directory
    if not (enabled.known and enabled.value and directory.known and config.store.known):
        return
    stores = config.store.value.directories
    if _is_on_database(config):
        place = "in the database"
    elif directory.given and stores and not any(paths.is_beside(directory, each) for each in stores):
        place = "beside the store"
    else:
        return
    message = f"Scheduled messages are not {place}: {directory.text} must be on a shared mount."
    yield Note(config.file, directory.line, message)


def differs(config: BrokerConfig, peer: BrokerConfig) -> Iterator[Mistake]:
    mine, theirs = config.scheduler, peer.scheduler
    if mine.enabled.value != theirs.enabled.value:
        place = f"{peer.file}:{theirs.enabled.line}"
        message = f"This node has {mine.enabled}, but {place} has {theirs.enabled}: {_STAY}."
        fix = f'Set schedulerSupport="true" on every <broker>. {_fix(config, peer)}'
        yield _mistake(config, mine.enabled.line, message, fix)
    elif _both_use_files(config, peer) and paths.differ(mine.directory, theirs.directory):
        message = (
            f"The scheduler's store is in {mine.directory.text}, but that of "
            f"{peer.file}:{theirs.directory.line} is in {theirs.directory.text}: {_STAY}."
        )
        yield _mistake(config, mine.directory.line, message, _fix(config, peer))


def _fix(*configs: BrokerConfig) -> str:
    is_defined = any(each.scheduler.has_own_store for each in configs)
    return f"Remove jobSchedulerStore from every <broker>. {_FIX}" if is_defined else _FIX


def _is_on_database(config: BrokerConfig) -> bool:
    return config.store.known and config.store.value.kind is StoreKind.JDBC


def _keeps_jobs(config: BrokerConfig) -> bool:
    return config.scheduler.enabled.value and config.persistent.value


def _both_use_files(config: BrokerConfig, peer: BrokerConfig) -> bool:
    return all(_keeps_jobs(each) and not each.scheduler.in_memory for each in (config, peer))


def _is_plainly_elsewhere(config: BrokerConfig, peer: BrokerConfig) -> bool:
    return _both_use_files(config, peer) and paths.differ(
        config.scheduler.directory, peer.scheduler.directory
    )


def _mistake(
    config: BrokerConfig, line: int, message: str, fix: str, severity: Severity = Severity.ERROR
) -> Mistake:
    # FILE-4 runs only on a shared folder; on a database, MSG-5 shows the same loss.
    return Mistake(line, message, fix, severity, "MSG-5" if _is_on_database(config) else None)
