"""FAIL: when the master goes, another takes over in time."""

import pytest

from onemaster.fixtures.scenario import Cluster, Traffic, Trait, layout, requirement
from onemaster.reports.checks import (
    exits,
    keeps_role,
    no_duplicates,
    no_loss,
    single_master,
    slave_closed,
    takes_over,
)


@requirement("FAIL-1")
def test_slave_takes_over_from_a_killed_master(cluster: Cluster, traffic: Traffic) -> None:
    """The master dies with a backlog, and with writes on their way to the store."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    with traffic.unawaited_sends_held(old), cluster.writes_held(old):
        cluster.watch(0.25 * cluster.timings.scale)  # any receipt now is for a message that dies with it
        old.kill()

    cluster.await_master(other_than=old)
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates)


@requirement("FAIL-2")
@layout(started=False)
def test_clean_stop_frees_the_lock(cluster: Cluster, traffic: Traffic) -> None:
    """A node started after a clean stop serves at once, and does not wait for a lease to run out."""
    old, fresh = cluster.nodes
    if cluster.topology.leased:
        cluster.configure(lockAcquireSleepInterval=20_000 * cluster.timings.takeover)
        if cluster.timings.lock_interval < 3 * cluster.timings.recovery:
            pytest.skip("needs a long lease: leave lockAcquireSleepInterval out of --broker-set, or raise it")
    old.start()
    cluster.await_master(within=cluster.timings.recovery)
    traffic.await_backlog(50)

    old.stop()
    fresh.start()

    cluster.await_master(other_than=old, within=cluster.timings.recovery + cluster.timings.keep_alive)
    traffic.await_receipts(20)
    traffic.drain().assert_holds(exits, takes_over, no_loss)


@requirement("FAIL-3")
def test_killed_master_returns_as_slave_and_rules_again(cluster: Cluster, traffic: Traffic) -> None:
    """The role goes back and forth three times."""
    master = cluster.await_master()
    traffic.await_backlog(50)

    for _ in range(3):
        old = master
        old.kill()
        master = cluster.await_master(other_than=old)
        with old.serving_no_one():
            old.start()
            traffic.await_receipts(20)

    traffic.drain().assert_holds(takes_over, slave_closed, single_master, no_loss, no_duplicates)


@requirement("FAIL-4")
def test_slave_that_lost_the_store_still_takes_over(cluster: Cluster, traffic: Traffic) -> None:
    """An outage that only the slave saw must not leave the master without an heir."""
    old = cluster.await_master()
    (slave,) = cluster.others(old)
    traffic.await_backlog(50)

    with old.keeping_role(), slave.store_link.cut():
        cluster.watch(cluster.timings.handover)

    old.kill()
    cluster.await_master(other_than=old)
    traffic.drain().assert_holds(takes_over, no_loss)


@requirement("FAIL-4", needs={Trait.DATABASE})
def test_slave_that_began_without_the_store_takes_over(cluster: Cluster, traffic: Traffic) -> None:
    """It may give up and exit, for whatever started it to try again. It may not live on as no one's heir."""
    old = cluster.await_master()
    (slave,) = cluster.others(old)
    traffic.await_backlog(20)

    with old.keeping_role(), slave.store_link.cut():
        slave.kill()
        slave.launch()
        slave.came_up()
        cluster.watch(cluster.timings.keep_alive)

    old.kill()
    if not slave.comes_to_serve(cluster.timings.takeover) and not slave.running:
        slave.start()
    cluster.await_master(other_than=old)
    traffic.drain().assert_holds(takes_over, keeps_role, no_loss)


@requirement("FAIL-5")
@layout(nodes=3, started=False)
def test_third_node_takes_over_from_one_killed_in_recovery(cluster: Cluster, traffic: Traffic) -> None:
    """A recovery that is cut short leaves the store whole, and the lock free."""
    first, second, third = cluster.nodes
    cluster.start(first, second)
    master = cluster.await_master()
    traffic.await_backlog(100)

    cluster.kill_during_recovery(master, heir=second if master is first else first)
    third.start()

    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates)


@requirement("FAIL-6")
def test_failover_client_carries_on(cluster: Cluster, traffic: Traffic) -> None:
    """A client that knows only the failover URI finds the new master. Its outage is measured."""
    old = cluster.await_master()
    traffic.await_backlog(20)

    old.kill()

    traffic.await_failover_client(leaving=old)
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates)
