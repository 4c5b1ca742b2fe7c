"""FAIL: what a deposed master that lives on may do to its successor, and to its own next term."""

from onemaster.fixtures.scenario import Cluster, Node, Traffic, Trait, layout, requirement
from onemaster.reports.checks import (
    exits,
    keeps_role,
    no_duplicates,
    no_loss,
    single_master,
    slave_closed,
    takes_over,
)


def stop_if_running(node: Node) -> None:
    if node.running:
        node.stop(promptly=False)


@requirement("FAIL-7", needs={Trait.LOCK})
@layout(nodes=3, nfs_version=4)
def test_successor_is_undisturbed_by_the_deposed_master(cluster: Cluster, traffic: Traffic) -> None:
    """One deposed master wakes, stops and restarts. The next is stopped before it has learnt its fate."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    with cluster.deposed(old, asleep=True) as (new, wake):
        (third,) = set(cluster.nodes) - {old, new}
        with new.keeping_role(), third.serving_no_one():
            wake()
            old.await_step_down()
            cluster.watch(2 * cluster.timings.keep_alive)
            stop_if_running(old)
            cluster.rejoin()
            cluster.watch(2 * cluster.timings.keep_alive)

    with cluster.deposed(new) as (last, wake):
        (third,) = set(cluster.nodes) - {new, last}
        with last.keeping_role(), third.serving_no_one():
            wake()
            stop_if_running(new)
            cluster.watch(cluster.timings.lock_cycle)

    traffic.drain().assert_holds(keeps_role, slave_closed, single_master, no_loss, no_duplicates)


@requirement("FAIL-7", needs={Trait.PAIR})
@layout(started=False)
def test_promoted_slave_is_undisturbed_by_its_waking_master(cluster: Cluster, traffic: Traffic) -> None:
    """With shutdownOnSlaveFailure, a master that slept through the takeover must go without a word."""
    master, _ = cluster.nodes
    master.configure(shutdownOnSlaveFailure=True)
    cluster.start()
    traffic.await_backlog(50)

    with cluster.deposed(master) as (new, wake), new.keeping_role():
        traffic.await_receipts(10)
        traffic.send_to(master)
        wake()
        master.await_exit()
        cluster.watch(cluster.timings.handover)

    traffic.drain().assert_holds(keeps_role, exits, single_master, no_loss, no_duplicates)


def second_term(cluster: Cluster, traffic: Traffic) -> Node:
    """The first master returns, after another has consumed what it held and added to the store."""
    first = cluster.await_master()
    traffic.await_backlog(50)
    client = traffic.client(first)
    client.send(20)
    client.receive(20)

    with cluster.deposed(first) as (interim, wake):
        traffic.reconnect(client, interim)
        client.ack(client.receive(20)[::2])
        client.send(20)
        traffic.consume_all(interim)
        traffic.await_backlog(50)
        with interim.keeping_role():
            wake()
            first.await_step_down()
            traffic.await_hang_up(first)
            cluster.rejoin()  # for a broker that exits when it is deposed

    cluster.fail_over(interim)
    traffic.reconnect(client, first)
    client.send(20)
    return first


@requirement("FAIL-8")
@layout(nfs_version=4)
def test_second_term_begins_from_the_store(cluster: Cluster, traffic: Traffic) -> None:
    """Nothing that the process remembers of its first term is true any more, and its lock needs renewing."""
    master = second_term(cluster, traffic)

    with master.keeping_role():
        cluster.watch(cluster.timings.lock_cycle)

    traffic.drain().assert_holds(takes_over, keeps_role, single_master, no_loss, no_duplicates)


@requirement("FAIL-8", only_on=["db-lock", "shared-file"])
def test_second_term_leaves_a_whole_store(cluster: Cluster, traffic: Traffic) -> None:
    """A node that remembers nothing reads what all three terms wrote. Once for each kind of store."""
    master = second_term(cluster, traffic)
    traffic.await_receipts(20)

    cluster.rejoin()
    cluster.fail_over(master)
    traffic.drain().assert_holds(takes_over, single_master, no_loss, no_duplicates)
