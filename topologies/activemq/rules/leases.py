"""Mistakes in a database lease."""

from collections.abc import Iterator

from onemaster.topologies.activemq.model import (
    BrokerConfig,
    HandlerKind,
    LockKind,
    Note,
    StoreKind,
    Undecided,
)
from onemaster.topologies.activemq.reader import DEFAULT_NAME
from onemaster.topologies.activemq.rules.findings import Mistake, Node, Severity, locked_by

_OWN_ID = "Give each node's <lease-database-locker> a leaseHolderId of its own."
_SAFEST_HANDLER = '<leaseLockerIOExceptionHandler stopStartConnectors="false"/>'
_BOTH_RENEW = "after a takeover both nodes renew the one lease, and both stay master"


def lapses(node: Node) -> Iterator[Mistake]:
    for locking, locker in locked_by(node.config, LockKind.LEASE):
        period, lease = locking.keep_alive, locker.interval
        if period.value <= 0:
            cause = f"With {period} the lease is never renewed"
        elif period.value >= lease.value:
            cause = f"{period} is not below {lease}, so the lease runs out before it is renewed"
        else:
            return
        message = f"{cause}: a slave takes it while the master still serves."
        if locker.overridden_interval:
            message += f" The interval on line {locker.overridden_interval} is ignored: the locker's counts."
        if lease.known and lease.value > 1:
            fix = (
                f'Set lockKeepAlivePeriod="{lease.value // 2}" on <{locking.element}>: '
                "above 0, and at most half of the locker's lockAcquireSleepInterval."
            )
        else:
            fix = (
                f'Set lockKeepAlivePeriod="5000" on <{locking.element}>, '
                'and lockAcquireSleepInterval="10000" on its locker.'
            )
        yield Mistake(period.line, message, fix)


def has_stock_identity(node: Node) -> Iterator[Mistake]:
    if not node.alone:
        return
    for _, locker in locked_by(node.config, LockKind.LEASE):
        if locker.holder.known and locker.holder.value == DEFAULT_NAME:
            message = (
                f"The lease is held as {locker.holder}. If another node has that name too, {_BOTH_RENEW}."
            )
            yield Mistake(locker.holder.line, message, _OWN_ID, Severity.WARNING)


def shares_identity(config: BrokerConfig, peer: BrokerConfig) -> Iterator[Mistake]:
    for _, locker in locked_by(config, LockKind.LEASE):
        for _, other in locked_by(peer, LockKind.LEASE):
            mine, theirs = locker.holder, other.holder
            place = f"{peer.file}:{theirs.line}"
            if mine.value == theirs.value:
                message = f"The lease is held as {mine}, the same as in {place}: {_BOTH_RENEW}."
                yield Mistake(mine.line, message, _OWN_ID)
            elif mine.value.casefold() == theirs.value.casefold():
                message = (
                    f"The lease is held as {mine}, which differs only in case from {place}. "
                    f"Where the database ignores case, as MySQL does by default, {_BOTH_RENEW}."
                )
                yield Mistake(mine.line, message, _OWN_ID, Severity.WARNING)


def ignores_failed_renewal(node: Node) -> Iterator[Mistake]:
    config = node.config
    for locking, locker in locked_by(config, LockKind.LEASE):
        if locking.stop_on_error.known and locking.stop_on_error.value:
            return
        flaw = _handler_flaw(config, locker.line)
        if flaw and not locking.stop_on_error.value:
            yield flaw


def _handler_flaw(config: BrokerConfig, locker_line: int) -> Mistake | None:
    handler = config.handler.value
    stays_open = "a master cut off from the database keeps its ports open while a slave takes the lease"
    install = f"Put <ioExceptionHandler>{_SAFEST_HANDLER}</ioExceptionHandler> in <broker>"
    if not config.handler.given:
        return Mistake(
            locker_line, f"No exception handler is set to watch the lease: {stays_open}.", f"{install}."
        )
    replace = f"{install}, in place of this one."
    if handler.ignores_all.value:
        return Mistake(handler.ignores_all.line, f"With {handler.ignores_all}, {stays_open}.", replace)
    if handler.ignores_sql.value and not handler.sql_message.value:
        return Mistake(handler.ignores_sql.line, f"With {handler.ignores_sql}, {stays_open}.", replace)
    checks_lease = handler.kind is HandlerKind.LEASE or (
        handler.kind is HandlerKind.JDBC and config.store.value.kind is StoreKind.JDBC
    )
    if not checks_lease and handler.pauses_connectors.value:
        message = (
            f"After an outage, {handler.kind.value} reopens the ports without asking who holds the lease."
        )
        return Mistake(config.handler.line, message, replace)
    return None


def trusts_local_clock(node: Node) -> Iterator[Mistake]:
    for locking, locker in locked_by(node.config, LockKind.LEASE):
        allowed = locker.max_clock_difference
        steals = "a slave whose clock is ahead takes the lease from a live master"
        if allowed.value <= 0:
            message = f"With {allowed} the lease is timed by each node's own clock: {steals}."
            fix = 'Set maxAllowableDiffFromDBTime="1000" on the locker, and keep the clocks in step.'
        elif 0 < (margin := locker.interval.value - locking.keep_alive.value) < allowed.value:
            message = (
                f"{allowed} leaves more error than the {margin} ms that the lease has to spare: {steals}."
            )
            fix = f"Lower it to {margin} or less, or lengthen lockAcquireSleepInterval."
        else:
            return
        yield Mistake(allowed.line, message, fix, Severity.WARNING)


def resumes_after_an_outage(config: BrokerConfig) -> list[Note]:
    """Not a finding, because it is a defect of some releases, and the handler's documented use."""
    try:
        pauses = config.handler.value.pauses_connectors
        if not (pauses.value and config.store.value.kind is StoreKind.JDBC):
            return []
    except Undecided:
        return []
    message = (
        f"With {pauses} a master that resumes after a database error can take waiting messages for "
        'duplicates and delete them, which loses them at a failover (DB-5). Set stopStartConnectors="false".'
    )
    return [Note(config.file, pauses.line, message)]


def unseen_timeout(config: BrokerConfig) -> list[Note]:
    """Not a finding, because a driver or a container can set time-outs where the file does not show them."""
    try:
        lockers = [locker for _, locker in locked_by(config, LockKind.LEASE)]
    except Undecided:
        return []  # the rules report the same doubt
    message = (
        "No JDBC time-out shows for the lease. Without one, a renewal hangs on a dead link "
        "and no handler runs (DB-3). Set the driver's socket time-out."
    )
    return [
        Note(config.file, database.line, message)
        for locker in lockers
        if (database := locker.database)
        and not (database.embedded or database.has_timeout or locker.has_query_timeout)
    ]
