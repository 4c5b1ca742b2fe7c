"""ROLE: one node is master, and the others wait."""

from onemaster.fixtures.scenario import Cluster, Traffic, layout, requirement
from onemaster.reports.checks import (
    exits,
    keeps_role,
    role_reported,
    single_claim,
    single_master,
    slave_closed,
)


@requirement("ROLE-1")
@layout(nodes=3, started=False)
def test_one_of_three_simultaneous_starts_becomes_master(cluster: Cluster, traffic: Traffic) -> None:
    """Three nodes race for an empty store, and only one wins."""
    cluster.start_together(*cluster.nodes)
    master = cluster.await_master()
    first, second = cluster.others(master)

    with master.keeping_role(), first.serving_no_one(), second.serving_no_one():
        cluster.watch(cluster.timings.lock_cycle)
        master.await_report(slave=False)

    traffic.drain().assert_holds(single_master, single_claim, keeps_role, slave_closed)


@requirement("ROLE-2")
def test_slave_serves_no_client(cluster: Cluster, traffic: Traffic) -> None:
    """While the master lives, its slave lets no client in."""
    (slave,) = cluster.others(cluster.await_master())

    with slave.serving_no_one():
        traffic.await_receipts(20)
        cluster.watch(cluster.timings.lock_cycle)

    traffic.drain().assert_holds(slave_closed, single_master)


@requirement("ROLE-3")
def test_slave_attribute_follows_a_failover(cluster: Cluster, traffic: Traffic) -> None:
    """What each node says of its role is what it does, before a failover and after."""
    old = cluster.await_master()
    (heir,) = cluster.others(old)
    with old.keeping_role(), heir.serving_no_one():
        old.await_report(slave=False)
        heir.await_report(slave=True)

    old.kill()
    cluster.await_master(other_than=old)
    heir.await_report(slave=False)

    cluster.rejoin()
    master = cluster.await_master()
    (slave,) = cluster.others(master)
    with master.keeping_role(), slave.serving_no_one():
        master.await_report(slave=False)
        slave.await_report(slave=True)

    traffic.drain().assert_holds(role_reported, single_claim)


@requirement("ROLE-4")
def test_restarting_a_slave_leaves_the_master_alone(cluster: Cluster, traffic: Traffic) -> None:
    """A waiting slave obeys SIGTERM at once, and neither its leaving nor its return touches the lock."""
    master = cluster.await_master()
    (slave,) = cluster.others(master)

    with master.keeping_role():
        traffic.await_receipts(20)
        slave.stop()
        slave.start()
        cluster.watch(cluster.timings.lock_cycle)

    traffic.drain().assert_holds(exits, keeps_role)


@requirement("ROLE-5")
def test_idle_master_keeps_its_role(cluster: Cluster, traffic: Traffic) -> None:
    """No client's write renews its lock, or tells its slave that it lives."""
    master = cluster.await_master()
    traffic.await_receipts(20)

    with master.keeping_role(), traffic.silenced():
        cluster.watch(2 * (cluster.timings.lock_cycle + cluster.timings.silence))

    traffic.await_receipts(20)
    traffic.drain().assert_holds(keeps_role, single_master)
