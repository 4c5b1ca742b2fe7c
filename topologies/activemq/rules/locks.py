"""Mistakes in the choice of a lock, and in a file lock."""

from collections.abc import Iterator

from onemaster.topologies.activemq.model import LockKind, StoreKind
from onemaster.topologies.activemq.rules.findings import Mistake, Node, Severity, locked_by


def is_off(node: Node) -> Iterator[Mistake]:
    locking = node.config.store.value.locking
    if locking and not node.replicates and not locking.enabled.value:
        message = f"With {locking.enabled} no lock is taken: every node that starts is a master."
        yield Mistake(locking.enabled.line, message, f"Remove {locking.enabled.name}, or set it to true.")


def is_never_rechecked(node: Node) -> Iterator[Mistake]:
    for locking, _ in locked_by(node.config, LockKind.FILE):
        if not node.replicates and locking.keep_alive.value <= 0:
            message = (
                f"With {locking.keep_alive} the master never checks its file lock again: "
                "if the lock is lost or its file deleted, two masters write to one store."
            )
            fix = f'Set lockKeepAlivePeriod="2000" on <{locking.element}>.'
            if not node.config.store.given:
                fix = 'Add a <persistenceAdapter> with <kahaDB directory="..." lockKeepAlivePeriod="2000"/>.'
            yield Mistake(locking.keep_alive.line, message, fix)


def is_outside_the_store(node: Node) -> Iterator[Mistake]:
    for locking, locker in locked_by(node.config, LockKind.FILE):
        if node.replicates:
            return
        where = locker.directory
        if node.config.store.value.kind is StoreKind.JDBC:
            message = "A file lock guards this database: nodes that do not share its folder are all masters."
            fix = "Use <lease-database-locker>, which locks in the database."
            yield Mistake(locker.line, message, fix, Severity.WARNING if where.given else Severity.ERROR)
        elif where != locking.guarded_directory:
            message = (
                f"{where.name} takes effect before directory does, so the lock file is made in "
                f"./{where.value}, not in the store: nodes that start in different "
                "directories, or on different hosts, are all masters."
            )
            fix = "Put the locker after the directory, and give it the lockAcquireSleepInterval."
            if where.name == "databaseLockedWaitDelay":
                fix = 'Replace it with <locker><shared-file-locker lockAcquireSleepInterval="..."/></locker>.'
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
        fix = (
            'Use <locker><lease-database-locker lockAcquireSleepInterval="10000"/></locker>, '
            f'with lockKeepAlivePeriod="5000" on <{locking.element}>.'
        )
        yield Mistake(locker.line, message, fix)


def guards_files_from_a_database(node: Node) -> Iterator[Mistake]:
    if node.config.store.value.kind is not StoreKind.FILES:
        return
    for _, locker in locked_by(node.config, LockKind.LEASE, LockKind.ROW):
        message = (
            f"Only {locker.kind.value} guards this file store: a master that is paused, or cut off from "
            "the database, can still write to the journal beside its successor."
        )
        yield Mistake(locker.line, message, "Use <shared-file-locker>, or move the store into the database.")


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
    fix = "Move to a shared store: KahaDB with a file lock, or JDBC with a lease."
    if replication.shutdown_on_master_failure.value:
        message = "Pure master/slave left ActiveMQ in 5.8, and this slave stops with its master: no takeover."
        yield Mistake(replication.line, message, fix, Severity.WARNING, "PURE-2")
    else:
        message = (
            "This pure slave promotes itself on any loss of the link, so a cut link gives two masters. "
            "The feature left ActiveMQ in 5.8."
        )
        yield Mistake(replication.line, message, fix)
