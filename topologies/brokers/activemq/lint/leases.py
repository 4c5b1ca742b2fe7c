"""Mistakes in a database lease."""

from collections.abc import Iterator

from onemaster.topologies.brokers.activemq.lint.findings import Mistake, Node, Severity, locked_by
from onemaster.topologies.brokers.activemq.xml.engines import MARIADB, MYSQL
from onemaster.topologies.brokers.activemq.xml.model import (
    HOST_NAME,
    BrokerConfig,
    Database,
    HandlerKind,
    Locker,
    Locking,
    LockKind,
    Note,
    StoreKind,
    Undecided,
)
from onemaster.topologies.brokers.activemq.xml.reader import DEFAULT_NAME

_OWN_ID = (
    'Set leaseHolderId="this-node" on <lease-database-locker>. '
    "For this-node, write a name that no other node has."
)
_USUAL_CLOCK_ERROR = 1000
_SHORTEST_USEFUL_LEASE = 100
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
        yield Mistake(period.line, message, _set_periods(locking, locker))


def _set_periods(locking: Locking, locker: Locker) -> str:
    period, lease = _sound_periods(locker)
    fix = f'Set lockKeepAlivePeriod="{period}" on <{locking.element}>.'
    if locker.interval.known and lease == locker.interval.value:
        return fix
    owner = locking.element if locker.interval_is_adapters else "lease-database-locker"
    return f'{fix} Set lockAcquireSleepInterval="{lease}" on <{owner}>.'


def _sound_periods(locker: Locker) -> tuple[int, int]:
    """Half of the lease is to spare, which must cover the error of two clocks."""
    lease, allowed = locker.interval, locker.max_clock_difference
    least = 4 * allowed.value if allowed.known else 0
    length = lease.value if lease.known and lease.value >= _SHORTEST_USEFUL_LEASE else 10_000
    length = max(length, least)
    return length // 2, length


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
            if HOST_NAME in (mine.value, theirs.value):
                return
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
    if not handler.no_space_message.value and handler.ignores_no_space.value:
        message = f"An empty noSpaceMessage matches every error, so all are ignored: {stays_open}."
        return Mistake(handler.no_space_message.line, message, replace)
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
    if handler.ignores_sql.value:
        message = (
            f"SQL errors that hold its sqlExceptionMessage are ignored. If a lost link's does, {stays_open}."
        )
        return Mistake(handler.sql_message.line, message, replace, Severity.WARNING)
    return None


def trusts_local_clock(node: Node) -> Iterator[Mistake]:
    for locking, locker in locked_by(node.config, LockKind.LEASE):
        allowed = locker.max_clock_difference
        steals = "a slave whose clock is ahead takes the lease from a live master"
        if allowed.value <= 0:
            message = f"With {allowed} the lease is timed by each node's own clock: {steals}."
        elif 0 < (margin := locker.interval.value - locking.keep_alive.value) < 2 * allowed.value:
            message = (
                f"{allowed} lets two clocks differ by {2 * allowed.value} ms, one ahead and one behind, "
                f"and the lease has {margin} ms to spare: {steals}."
            )
        else:
            return
        yield Mistake(allowed.line, message, _set_clock_error(locking, locker), Severity.WARNING)


def _set_clock_error(locking: Locking, locker: Locker) -> str:
    period, lease = locking.keep_alive, locker.interval
    margin, first = 4 * _USUAL_CLOCK_ERROR, ""
    if period.known and lease.known:
        margin = lease.value - period.value
        if period.value <= 0 or margin < _SHORTEST_USEFUL_LEASE:
            sound_period, sound_lease = _sound_periods(locker)
            margin, first = sound_lease - sound_period, f"{_set_periods(locking, locker)} "
    allowed = min(_USUAL_CLOCK_ERROR, margin // 4)
    fix = f'Set maxAllowableDiffFromDBTime="{allowed}" on <lease-database-locker>.'
    return f"{first}{fix} Keep the clocks in step."


def is_never_committed(node: Node) -> Iterator[Mistake]:
    for _, locker in locked_by(node.config, LockKind.LEASE):
        commits = locker.database.auto_commit if locker.database else None
        if commits and not commits.value:
            message = (
                f"The locker never commits, so with {commits} the lease is never stored: no node wins it."
            )
            yield Mistake(commits.line, message, f"Remove {commits.name}.")


def coarse_database_clock(config: BrokerConfig) -> Iterator[Note]:
    """Not a finding, because it depends on when in a second each node happens to start."""
    for locking, locker, database in leases_in_sight(config):
        allowed, period, lease = locker.max_clock_difference, locking.keep_alive, locker.interval
        if database.engine in (MYSQL, MARIADB) and allowed.known and period.known and lease.known:
            left = lease.value - period.value - 2 * allowed.value
            if allowed.value > 0 and 0 <= left < 1000:
                message = (
                    f"{database.engine.name} tells the locker the time in whole seconds, which adds up to "
                    f"1000 ms to the error between clocks. The lease has {left} ms left for that (LEASE-3)."
                )
                yield Note(config.file, allowed.line, message)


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


def unseen_timeout(config: BrokerConfig) -> Iterator[Note]:
    """Not a finding, because a driver or a container can set time-outs where the file does not show them."""
    for locking, locker, database in leases_in_sight(config):
        timeout, margin = database.socket_timeout, _time_to_spare(locking, locker)
        if timeout == 0:
            message = (
                "No socket time-out shows for the lease, so a renewal hangs on a dead link and no handler "
                "runs (DB-3). queryTimeout does not end that: its cancellation takes the same link."
            )
        elif timeout is None:
            message = "The length of the lease's socket time-out is not known."
        elif 0 < margin < timeout:
            unit = f", since {database.engine.name}'s driver counts seconds" * (
                database.engine.timeout_unit > 1
            )
            message = (
                f"The lease's socket time-out is {timeout} ms{unit}. The lease has {margin} ms to spare, so "
                "a master on a dead link keeps its ports open while a slave takes over (DB-3)."
            )
        else:
            return
        if option := sound_timeout(locking, locker, database):
            fix = f"Give the driver {option}."
        else:
            fix = "Keep the driver's socket time-out below lockAcquireSleepInterval less lockKeepAlivePeriod."
        yield Note(config.file, database.line, f"{message} {fix}")


def sound_timeout(locking: Locking, locker: Locker, database: Database) -> str | None:
    """As the driver's option."""
    margin, engine = _time_to_spare(locking, locker), database.engine
    return engine.timeout_option(margin * 3 // 5) if engine.timeout_names and margin > 0 else None


def _time_to_spare(locking: Locking, locker: Locker) -> int:
    period, lease = locking.keep_alive, locker.interval
    return lease.value - period.value if period.known and lease.known else 0


def leases_in_sight(config: BrokerConfig) -> list[tuple[Locking, Locker, Database]]:
    try:
        leases = list(locked_by(config, LockKind.LEASE))
    except Undecided:
        return []  # the rules report the same doubt
    return [(*each, database) for each in leases if (database := each[1].database) and not database.embedded]
