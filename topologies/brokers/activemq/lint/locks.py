"""Mistakes in the choice of a lock, and in a file lock."""

from collections.abc import Iterator
from xml.sax.saxutils import quoteattr

from onemaster.topologies.brokers.activemq.lint import fixes, mending, paths
from onemaster.topologies.brokers.activemq.lint.findings import Mistake, Node, Severity, locked_by
from onemaster.topologies.brokers.activemq.xml.engines import POSTGRESQL
from onemaster.topologies.brokers.activemq.xml.model import (
    HOST_NAME,
    Locker,
    Locking,
    LockKind,
    Misorder,
    StoreKind,
)
from onemaster.topologies.contracts.topology import LOCK_INTERVAL

_REMOVE_THE_INTERVAL = f"Remove {LOCK_INTERVAL} from <jdbcPersistenceAdapter>."


def is_off(node: Node) -> Iterator[Mistake]:
    locking = node.config.store.value.locking
    if locking and not node.replicates and not locking.enabled.value:
        message = f"With {locking.enabled} no lock is taken: every node that starts is a master."
        if late := [each for each in node.config.store.value.misorders if each.late == "useLock"]:
            message += f" The inner stores take none either, because {late[0].early} is set first."
        yield Mistake(locking.enabled.line, message, f"Remove {locking.enabled.name}.")


def is_never_rechecked(node: Node) -> Iterator[Mistake]:
    for locking, _ in locked_by(node.config, LockKind.FILE):
        if not node.replicates and locking.keep_alive.value <= 0:
            message = (
                f"With {locking.keep_alive} the master never checks its file lock again: "
                "if the lock is lost or its file deleted, two masters write to one store."
            )
            fix = f'Set lockKeepAlivePeriod="2000" on <{locking.element}>.'
            if not node.config.store.given:
                fix = fixes.put_kahadb(_place_for_the_store(node, locking))
            yield Mistake(locking.keep_alive.line, message, fix)


def _place_for_the_store(node: Node, locking: Locking) -> str:
    """Where it is now, unless that is a mistake too."""
    here = locking.guarded_directory
    stores = [each.store.value for each in (*node.earlier, *node.later) if each.store.known]
    agreed = all(each.text == here.text for store in stores for each in store.directories)
    is_sound = (
        agreed and not paths.is_relative(here) and HOST_NAME not in here.text and "${?}" not in here.text
    )
    return here.text if is_sound else fixes.SHARED_STORE


def is_outside_the_store(node: Node) -> Iterator[Mistake]:
    for locking, locker in locked_by(node.config, LockKind.FILE):
        if node.replicates:
            return
        where = locker.directory
        if node.config.store.value.kind is StoreKind.JDBC:
            message = "A file lock guards this database: nodes that do not share its folder are all masters."
            fix = _use_a_lease(locking, locker)
            yield Mistake(locker.line, message, fix, Severity.WARNING if where.given else Severity.ERROR)
        elif where != locking.guarded_directory:
            message = (
                f"{where.name} takes effect before directory does, so the lock file is made in "
                f"./{where.value}, not in the store: nodes that start in different "
                "directories, or on different hosts, are all masters."
            )
            if where.name == "databaseLockedWaitDelay":
                interval = quoteattr(locker.interval.text)
                fix = (
                    f"Remove {where.name}. Put <locker>"
                    f"<shared-file-locker {LOCK_INTERVAL}={interval}/></locker> in <{locking.element}>."
                )
            elif locker.inherits_directory:
                fix = f"Remove {where.name}."
            else:
                fix = f"Move {where.name} after directory."
            yield Mistake(where.line, message, fix)


def is_a_row_lock(node: Node) -> Iterator[Mistake]:
    for locking, locker in locked_by(node.config, LockKind.ROW):
        period = locking.keep_alive
        if not period.known:
            overlap = "until the old one's next keep-alive"
        elif period.value > 0:
            overlap = f"for up to {period.value} ms"
        else:
            overlap = f"for good, with {period}"
        subject = "This row lock" if locking.locker.given else "With no locker, JDBC uses a row lock, which"
        message = f"{subject} is lost unnoticed when the database restarts: two masters then serve {overlap}."
        yield Mistake(locker.line, message, _replace_the_locker(node, locking, locker))


def stops_vacuum(node: Node) -> Iterator[Mistake]:
    store = node.config.store
    if not store.known or not (locking := store.value.locking) or not locking.locker.known:
        return  # row-lock reports the same doubt
    database = locking.locker.value.database
    if database is None or database.engine is not POSTGRESQL:
        return
    for _, locker in locked_by(node.config, LockKind.ROW):
        message = (
            "The row lock keeps one transaction open for as long as the node is master. PostgreSQL's VACUUM "
            "can remove no row deleted since it began, so the message table grows and slows without limit."
        )
        yield Mistake(locker.line, message, _replace_the_locker(node, locking, locker), Severity.WARNING)


def _replace_the_locker(node: Node, locking: Locking, locker: Locker) -> str:
    on_database = node.config.store.value.kind is StoreKind.JDBC
    return _use_a_lease(locking, locker) if on_database else _use_a_file_lock(locking)


def _use_a_lease(locking: Locking, locker: Locker) -> str:
    lease = (
        f'<lease-database-locker lockAcquireSleepInterval="{mending.LEASE}" '
        f'maxAllowableDiffFromDBTime="{mending.CLOCK_ERROR}"/>'
    )
    return (
        f"{_REMOVE_THE_INTERVAL} " * locker.interval_is_adapters
        + f"Put <locker>{lease}</locker> in <{locking.element}>{_instead(locking)}. "
        + f'Set lockKeepAlivePeriod="{mending.RENEWAL}" on <{locking.element}>.'
    )


def _use_a_file_lock(locking: Locking) -> str:
    return f"Put <locker><shared-file-locker/></locker> in <{locking.element}>{_instead(locking)}."


def _instead(locking: Locking) -> str:
    return ", in place of this one" if locking.locker.given else ""


def is_in_another_database(node: Node) -> Iterator[Mistake]:
    store = node.config.store.value
    if store.database is None:
        return
    for _, locker in locked_by(node.config, LockKind.LEASE, LockKind.ROW):
        is_private = locker.database is not None and locker.database.embedded
        apart = "each node locks in an embedded database of its own, and all are masters"
        if locker.misorders:
            order = locker.misorders[0]
            outcome = apart if is_private else f"the locker never uses {order.late}"
            yield Mistake(
                order.line,
                f"{order.early} takes effect before {order.late} does, so {outcome}.",
                " ".join(map(_reorder, locker.misorders)),
                Severity.ERROR if is_private else Severity.WARNING,
            )
        elif is_private and not store.database.embedded:
            yield Mistake(locker.line, f"With this lockDataSource, {apart}.", "Remove lockDataSource.")


def _reorder(order: Misorder) -> str:
    if order.early == LOCK_INTERVAL:
        return _REMOVE_THE_INTERVAL
    nested = ", as a nested element: attributes take effect in the order of their names" * order.is_attribute
    return f"Move {order.early} after {order.late}{nested}."


def guards_files_from_a_database(node: Node) -> Iterator[Mistake]:
    if node.config.store.value.kind is not StoreKind.FILES:
        return
    for locking, locker in locked_by(node.config, LockKind.LEASE, LockKind.ROW):
        message = (
            f"Only {locker.kind.value} guards this file store: a master that is paused, or cut off from "
            "the database, can still write to the journal beside its successor."
        )
        yield Mistake(locker.line, message, _use_a_file_lock(locking))


def slave_gives_up(node: Node) -> Iterator[Mistake]:
    for _, locker in locked_by(node.config, LockKind.FILE, LockKind.LEASE):
        if locker.kind is LockKind.FILE:
            setting, cause, requirement = locker.fail_if_locked, "finds the store locked", "FAIL-1"
        else:
            setting, cause, requirement = locker.gives_up_on_error, "meets a database error", "FAIL-4"
        if not node.replicates and setting.value:
            message = (
                f"With {setting} a slave that {cause} stops waiting, and cannot take over until restarted."
            )
            yield Mistake(setting.line, message, f"Remove {setting.name}.", Severity.WARNING, requirement)


def replicates_without_arbiter(node: Node) -> Iterator[Mistake]:
    replication = node.config.replication
    if replication is None:
        return
    fix = f"Remove {replication.name}. Share one store among the nodes."
    if replication.shutdown_on_master_failure.value:
        message = "Pure master/slave left ActiveMQ in 5.8, and this slave stops with its master: no takeover."
        yield Mistake(replication.line, message, fix, Severity.WARNING, "PURE-2")
    else:
        message = (
            "This pure slave promotes itself on any loss of the link, so a cut link gives two masters. "
            "The feature left ActiveMQ in 5.8."
        )
        yield Mistake(replication.line, message, fix)
