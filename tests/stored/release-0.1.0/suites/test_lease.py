"""LEASE: a lease is kept while it is renewed, and is worthless once it has passed."""

import pytest

from onemaster.fixtures.scenario import Cluster, Node, Traffic, layout, requirement
from onemaster.reports.checks import keeps_role, no_duplicates, no_loss, single_master, steps_down, takes_over


def pause_past_the_lease(cluster: Cluster, traffic: Traffic, old: Node) -> None:
    """Wake the master, with sends waiting, after another has served."""
    with old.paused():
        new = cluster.await_master(other_than=old)
        traffic.await_receipts(10)
        traffic.consume_all(new)
        traffic.send_to(old)
    old.await_step_down()


@requirement("LEASE-1")
def test_master_keeps_its_lease(cluster: Cluster, traffic: Traffic) -> None:
    """Nothing is wrong for several leases; then the database is slow, but answers well within one."""
    master = cluster.await_master()
    lease = cluster.timings.lock_interval

    with master.keeping_role():
        cluster.watch(3 * lease)
        with master.store_link.delayed(lease / 20):
            cluster.watch(2 * lease)

    traffic.drain().assert_holds(keeps_role, single_master)


@requirement("LEASE-2")
def test_paused_master_confirms_nothing_after_its_lease_passes(cluster: Cluster, traffic: Traffic) -> None:
    """A master that wakes from a long pause must find that it was replaced."""
    cluster.await_master()
    traffic.await_backlog(50)

    for _ in range(5):  # the waiting sends race the next renewal; on ActiveMQ they often lose
        pause_past_the_lease(cluster, traffic, cluster.await_master())
        cluster.rejoin()

    traffic.drain().assert_holds(single_master, steps_down, no_loss, no_duplicates)


@requirement("LEASE-3")
@layout(started=False)
@pytest.mark.parametrize("sign", [1, -1], ids=["ahead", "behind"])
def test_skewed_clock_neither_steals_nor_delays(cluster: Cluster, traffic: Traffic, sign: int) -> None:
    """The node with the wrong clock is first the slave, then the master, and is then killed."""
    punctual, skewed = cluster.nodes
    cluster.configure(maxAllowableDiffFromDBTime=1000)
    skewed.skew_clock(sign * 3 * cluster.timings.takeover)
    punctual.start()
    traffic.await_backlog(20)

    for _ in range(2):
        with cluster.await_master().keeping_role():
            cluster.rejoin()
            cluster.watch(cluster.timings.lock_cycle)
        master = cluster.await_master()
        master.kill()
        cluster.await_master(other_than=master)

    traffic.drain().assert_holds(takes_over, keeps_role, single_master)


@requirement("LEASE-4")
@layout(started=False)
@pytest.mark.parametrize("ratio", [1, 2.5], ids=["equal", "above"])
def test_keep_alive_not_below_the_lease_is_refused(cluster: Cluster, traffic: Traffic, ratio: float) -> None:
    """Such a lease lapses with no fault at all. A broker that accepts it must show that it is safe."""
    first, second = cluster.nodes
    period = ratio * cluster.timings.lock_interval

    with cluster.configured(lockKeepAlivePeriod=1000 * period):
        if cluster.timings.keep_alive < cluster.timings.lock_interval:
            pytest.skip(
                "needs to choose the keep-alive period: leave lockKeepAlivePeriod out of --broker-set"
            )
        refused = first.refuses_to_start(naming=("lockKeepAlivePeriod", "lockAcquireSleepInterval"))
        if not refused:
            with cluster.await_master().keeping_role():
                second.start()
                cluster.watch(4 * period)

    if refused:
        cluster.start()  # the control: only those settings stood in the way
    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(single_master, no_loss)


@requirement("LEASE-5")
@layout(started=False)
def test_nodes_with_one_name_still_give_one_master(cluster: Cluster, traffic: Traffic) -> None:
    """A lease that knows its holder only by name is renewed by both nodes after the first takeover."""
    first, second = cluster.nodes
    with cluster.configured(brokerName="twin"):
        first.start()
        master = cluster.await_master()
        traffic.await_backlog(50)
        refused = second.refuses_to_start(naming=())

    if refused:
        second.start()  # the control: with a name of its own it starts
    else:
        pause_past_the_lease(cluster, traffic, master)
    cluster.watch(cluster.timings.lock_cycle)

    traffic.drain().assert_holds(single_master, no_loss, no_duplicates)


@requirement("LEASE-6")
@layout(started=False, database_replica=True)
def test_lease_survives_a_database_failover(cluster: Cluster, traffic: Traffic) -> None:
    """The lease is a row, so the replica has it: the same node is master afterwards."""
    cluster.configure(lockAcquireSleepInterval=2000 * cluster.timings.lock_interval)  # outlasts the switch
    cluster.start()
    master = cluster.await_master()
    traffic.await_backlog(50)

    with master.keeping_role(and_clients=False):
        cluster.database.fail_over()
        cluster.watch(cluster.timings.lock_cycle)

    traffic.drain().assert_holds(keeps_role, single_master, no_loss, no_duplicates)
