"""NFS: the lock is kept by a server, which cannot tell a dead host from a silent one."""

import pytest

from onemaster.fixtures.scenario import Cluster, Traffic, layout, requirement
from onemaster.reports.checks import (
    no_duplicates,
    no_loss,
    single_master,
    slave_closed,
    steps_down,
    takes_over,
    withholds_receipts,
)


@requirement("NFS-1")
@layout(nfs_version=4)
def test_slave_takes_over_when_the_dead_hosts_lease_ends(cluster: Cluster, traffic: Traffic) -> None:
    """No one tells the server that the host has died. When it has booted again, its node is a slave."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    cluster.nfs.cut_power_of(old)

    cluster.await_master(other_than=old)
    with old.serving_no_one():
        old.start()
        traffic.await_receipts(20)
        cluster.watch(cluster.timings.lock_cycle)
    traffic.drain().assert_holds(takes_over, slave_closed, single_master, no_loss, no_duplicates)


@requirement("NFS-2")
@layout(nfs_version=3)
def test_dead_hosts_lock_is_never_freed(cluster: Cluster, traffic: Traffic) -> None:
    """Hazard: an NFSv3 lock has no lease, so the slave waits for as long as the master's host is down."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    cluster.nfs.cut_power_of(old)
    cluster.nfs.await_takeover_or_outage(old)

    cluster.restart()
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates)


@requirement("NFS-2")
@layout(nfs_version=3)
def test_restarting_everything_restores_service(cluster: Cluster, traffic: Traffic) -> None:
    """A host that boots tells the server to drop its old locks.

    A scenario of its own, because the hazard's expected failure would hide a failure to recover.
    """
    old = cluster.await_master()
    traffic.await_backlog(50)

    cluster.nfs.cut_power_of(old)
    cluster.restart()

    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, single_master, no_loss, no_duplicates)


@requirement("NFS-3")
@layout(nfs_version=4)
def test_master_cut_off_past_its_lease_confirms_nothing_more(cluster: Cluster, traffic: Traffic) -> None:
    """After the heal its host can write again, to every file but those whose locks it has lost."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    with old.store_link.blackholed():
        cluster.await_master(other_than=old)
        traffic.await_receipts(10)
        traffic.send_to(old)

    old.await_step_down()
    traffic.await_receipts(20)
    cluster.watch(cluster.timings.lock_cycle)
    traffic.drain().assert_holds(steps_down, single_master, no_loss, no_duplicates)


@requirement("NFS-4")
@pytest.mark.parametrize(
    "version", [pytest.param(each, marks=layout(nfs_version=each), id=f"v{each}") for each in (4, 3)]
)
def test_server_restart_leaves_one_master(cluster: Cluster, traffic: Traffic, version: int) -> None:
    """The server forgets every lock, and the master's host must claim its own again before the slave can."""
    cluster.await_master()
    traffic.await_backlog(50)

    with cluster.nfs.server_down(), cluster.confirming_nothing():
        cluster.watch(2 * cluster.timings.lock_cycle)

    cluster.rejoin()
    cluster.await_master(within=cluster.timings.silent_takeover)
    cluster.watch(cluster.timings.silent_takeover)  # the slave's host backs off during the grace period
    traffic.await_receipts(20)
    traffic.drain().assert_holds(withholds_receipts, takes_over, single_master, no_loss, no_duplicates)
