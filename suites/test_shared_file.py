"""FILE: the lock is a file in a shared folder."""

import pytest

from onemaster.fixtures.scenario import Cluster, Traffic, Volume, layout, requirement
from onemaster.reports.checks import (
    exits,
    keeps_role,
    no_duplicates,
    no_loss,
    single_master,
    slave_closed,
    takes_over,
)


@requirement("FILE-1")
@pytest.mark.parametrize("replace", [False, True], ids=["deleted", "replaced"])
def test_losing_the_lock_file_never_gives_two_masters(
    cluster: Cluster, traffic: Traffic, replace: bool
) -> None:
    """The slave can lock the new file at once, while the master still holds the old one."""
    old = cluster.await_master()
    (slave,) = cluster.others(old)
    traffic.await_backlog(50)

    cluster.remove_lock_file(replace=replace)
    cluster.watch(cluster.timings.takeover)

    cluster.rejoin()
    if cluster.await_master() is old:  # a slave that keeps the old file open meets the new one at its start
        slave.stop(promptly=False)
        slave.start()
        cluster.watch(cluster.timings.takeover)
    traffic.await_receipts(20)
    traffic.drain().assert_holds(single_master, no_loss, no_duplicates)


@requirement("FILE-2")
@layout(started=False, volume=Volume.LOCAL_LOCKS)
def test_locks_that_do_not_exclude_give_two_masters(cluster: Cluster, traffic: Traffic) -> None:
    """Hazard: each node's lock is granted, because the file system keeps locks per host."""
    first, second = cluster.nodes
    first.start()
    cluster.await_master()
    traffic.await_receipts(20)

    with first.keeping_role():  # two that watch one lock file may depose each other by turns instead
        second.start()
        cluster.watch(cluster.timings.takeover)

    traffic.drain().assert_holds(single_master, keeps_role)


@requirement("FILE-3")
def test_paused_master_keeps_its_file_lock(cluster: Cluster, traffic: Traffic) -> None:
    """A file lock has no expiry, so the slave must wait, and the master can go on where it was."""
    master = cluster.await_master()
    (slave,) = cluster.others(master)
    traffic.await_backlog(50)

    with master.keeping_role(), slave.serving_no_one(), master.paused():
        cluster.watch(cluster.timings.takeover)
        traffic.send_to(master)

    traffic.await_receipts(20)
    traffic.drain().assert_holds(keeps_role, slave_closed, single_master, no_loss, no_duplicates)


@requirement("FILE-4")
@layout(private_scheduler=True)
def test_unshared_scheduler_store_loses_scheduled_messages(cluster: Cluster, traffic: Traffic) -> None:
    """Hazard: the messages wait in a store that only the dead master reads."""
    old = cluster.await_master()
    traffic.client(old).schedule(10, delay=cluster.timings.takeover)

    old.kill()

    cluster.await_master(other_than=old)
    traffic.drain().assert_holds(no_loss)


@requirement("FILE-5")
@layout(network_connectors=True)
def test_network_connectors_do_not_hinder_failover(cluster: Cluster, traffic: Traffic) -> None:
    """Each node keeps trying to bridge to the other, whose port is closed."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    old.kill()

    cluster.await_master(other_than=old)
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates)


@requirement("FILE-6")
@layout(started=False)
def test_node_that_is_told_not_to_wait_shuts_down(cluster: Cluster, traffic: Traffic) -> None:
    """With failIfLocked a free lock is taken as ever, and a held one ends the node."""
    master, rival = cluster.nodes
    cluster.configure_or_skip(failIfLocked=True)
    master.start()
    cluster.await_master()
    traffic.await_backlog(20)

    with master.keeping_role(), rival.serving_no_one():
        rival.launch()
        rival.came_up()
        rival.await_exit()

    cluster.kill()
    rival.start()
    cluster.await_master()
    traffic.drain().assert_holds(exits, keeps_role, slave_closed, takes_over, no_loss)
