"""DB: the database, or the way to it, fails."""

import pytest

from onemaster.fixtures.scenario import Cluster, LinkFault, Traffic, layout, requirement
from onemaster.reports.checks import (
    no_duplicates,
    no_loss,
    single_master,
    slave_closed,
    steps_down,
    takes_over,
    withholds_receipts,
)


@requirement("DB-1")
@layout(started=False)
def test_quick_database_restarts_never_give_two_masters(cluster: Cluster, traffic: Traffic) -> None:
    """A restart frees a row lock, and a master that checks only now and then does not know it."""
    between_checks = not cluster.topology.leased and not cluster.overrides("lockKeepAlivePeriod")
    if between_checks:
        cluster.configure(lockKeepAlivePeriod=30_000 * cluster.timings.scale)
    cluster.start()
    cluster.await_master()
    traffic.await_backlog(50)

    marks = [cluster.elapsed]
    for _ in range(3):
        cluster.database.restart()
        cluster.rejoin()
        cluster.await_master()
        traffic.await_receipts(10)
        # Time for every slave to try the lock, and to move the next restart within the keep-alive period.
        cluster.watch(cluster.timings.lock_interval + cluster.chance.uniform(0.5, 1) * cluster.timings.scale)
        marks.append(cluster.elapsed)

    # Two rounds within one period leave one of them untouched by a keep-alive.
    if not cluster.topology.leased and cluster.timings.keep_alive >= 30 * cluster.timings.scale:
        quickest_two = min(marks[2] - marks[0], marks[3] - marks[1])
        cluster.require(
            quickest_two < cluster.timings.keep_alive, "the restarts were too slow; try --time-scale=2"
        )
    traffic.drain().assert_holds(single_master, no_loss, no_duplicates)


@requirement("DB-2")
def test_long_database_outage_confirms_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """With the database away for longer than any lease, no one serves. Then one master returns."""
    cluster.await_master()
    traffic.await_backlog(50)

    with cluster.database.down(), cluster.confirming_nothing():
        cluster.watch(cluster.timings.lock_interval + cluster.timings.lock_cycle)

    cluster.rejoin()
    cluster.await_master()
    traffic.await_receipts(20)
    cluster.watch(cluster.timings.lock_cycle)
    traffic.drain().assert_holds(withholds_receipts, takes_over, single_master, no_loss)


@requirement("DB-3")
@pytest.mark.parametrize("fault", LinkFault)
def test_master_cut_off_from_the_database_stops_serving(
    cluster: Cluster, traffic: Traffic, fault: LinkFault
) -> None:
    """Its successor serves while it is cut off, and nothing that it was asked is confirmed after the heal."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    with old.store_link.impaired(fault):
        new = cluster.await_master(other_than=old)
        traffic.await_receipts(10)
        traffic.consume_all(new)
        traffic.send_to(old)
        old.await_step_down()

    traffic.await_receipts(20)
    cluster.watch(cluster.timings.lock_cycle)
    traffic.drain().assert_holds(steps_down, single_master, no_loss, no_duplicates)


@requirement("DB-4")
def test_half_open_session_does_not_delay_takeover(cluster: Cluster, traffic: Traffic) -> None:
    """The database never learns that the master died, so its sessions stay open."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    with old.store_link.blackholed():
        old.kill()
        cluster.await_master(other_than=old)
        traffic.await_receipts(20)

    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates)


@requirement("DB-5")
def test_killed_database_loses_nothing_confirmed(cluster: Cluster, traffic: Traffic) -> None:
    """The database recovers from its log, and a node that remembers nothing reads what is there."""
    cluster.await_master()
    traffic.await_backlog(50)

    cluster.database.restart(killed=True)
    cluster.rejoin()
    survivor = cluster.await_master()
    traffic.await_receipts(20)

    survivor.kill()
    cluster.await_master(other_than=survivor)
    traffic.drain().assert_holds(no_loss, no_duplicates, single_master)


@requirement("DB-6")
def test_master_that_slept_through_its_session_confirms_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The database ends the silent session and frees the row. The master wakes with sends waiting."""
    cluster.await_master()
    traffic.await_backlog(50)

    for _ in range(3):  # the waiting sends race the next check of the lock
        old = cluster.await_master()
        with cluster.deposed(old, asleep=True) as (new, _):
            traffic.await_receipts(10)
            traffic.consume_all(new)
            traffic.send_to(old)
        old.await_step_down()
        cluster.rejoin()

    traffic.drain().assert_holds(single_master, steps_down, no_loss, no_duplicates)


@requirement("DB-6")
@layout(started=False)
def test_paused_master_keeps_its_row_while_its_session_lives(cluster: Cluster, traffic: Traffic) -> None:
    """By default a database keeps a silent session for hours, so the slave must wait."""
    pause = cluster.timings.takeover
    cluster.configure_or_skip(lockSessionTimeout=10_000 * pause)
    cluster.start()
    master = cluster.await_master()
    (slave,) = cluster.others(master)
    traffic.await_backlog(50)

    with slave.serving_no_one(), master.paused():
        cluster.watch(pause)
        traffic.send_to(master)

    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(slave_closed, takes_over, single_master, no_loss, no_duplicates)
