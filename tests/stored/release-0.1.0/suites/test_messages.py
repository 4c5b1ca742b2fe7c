"""MSG: what was confirmed survives a failover, exactly as it was."""

import pytest

from onemaster.fixtures.scenario import Cluster, DiskFault, Node, Traffic, Volume, layout, requirement
from onemaster.reports.checks import (
    atomic_transactions,
    intact,
    no_duplicates,
    no_loss,
    no_phantoms,
    not_early,
    ordered,
    withholds_receipts,
)

KIB = 1024


def fail_over(cluster: Cluster, master: Node) -> Node:
    master.kill()
    return cluster.await_master(other_than=master)


@requirement("MSG-1")
def test_unacknowledged_deliveries_come_again(cluster: Cluster, traffic: Traffic) -> None:
    """A delivery is not a consumption."""
    master = cluster.await_master()
    client = traffic.client(master)
    client.send(30)
    client.receive(30)
    traffic.await_receipts(10)  # whatever the deliveries made the broker write has been written by now

    fail_over(cluster, master)

    traffic.drain().assert_holds(no_loss)


@requirement("MSG-2")
def test_acknowledged_messages_do_not_come_again(cluster: Cluster, traffic: Traffic) -> None:
    """The master dies straight after confirming the acks of every other message."""
    master = cluster.await_master()
    client = traffic.client(master)
    client.send(60)
    client.ack(client.receive(60)[::2])

    fail_over(cluster, master)

    traffic.drain().assert_holds(no_duplicates, no_loss)


@requirement("MSG-3")
def test_open_transaction_leaves_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """Of two transactions of sends and acks, the committed one survives whole, the open one not at all."""
    master = cluster.await_master()
    traffic.client(master).open_transaction(sends=10, acks=10).commit()
    traffic.client(master).open_transaction(sends=10, acks=10)
    traffic.await_receipts(10)

    fail_over(cluster, master)

    traffic.drain().assert_holds(atomic_transactions, no_phantoms, no_loss, no_duplicates)


@requirement("MSG-3")
def test_commit_in_flight_is_all_or_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The master dies part-way through a COMMIT, at a moment aimed by timing one just like it."""
    for share in (cluster.chance.uniform(0.3, 0.6), 0.2, 0.05, 0.0):
        cluster.rejoin()
        master = cluster.await_master()
        rehearsal, doomed = (traffic.client(master).open_transaction(sends=10, acks=10) for _ in range(2))

        with cluster.writes_slowed(master, 0.02 * cluster.timings.scale):
            if share:
                doomed.begin_commit(share * rehearsal.commit())
                master.kill()
            else:  # no kill has been quick enough
                with master.paused():
                    doomed.begin_commit()
                    master.kill()

        cluster.await_master(other_than=master)
        if not doomed.confirmed:
            break

    traffic.drain().assert_holds(atomic_transactions, no_loss, no_duplicates)


@requirement("MSG-4")
def test_offline_durable_subscriber_misses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The new master knows a subscription whose subscriber it has never seen."""
    old = cluster.await_master()
    traffic.subscribe_and_leave(old, "news")
    traffic.client(old).publish("news", 20)

    new = fail_over(cluster, old)
    traffic.client(new).publish("news", 20)

    traffic.drain().assert_holds(no_loss)


@requirement("MSG-5")
def test_scheduled_message_arrives_once_and_not_early(cluster: Cluster, traffic: Traffic) -> None:
    """One master accepts the messages, and another must deliver them when they are due."""
    old = cluster.await_master()
    client = traffic.client(old)
    client.listen()
    due = cluster.elapsed + cluster.timings.takeover
    client.schedule(10, delay=cluster.timings.takeover)

    old.kill()
    cluster.require(cluster.elapsed < due, "the messages were due before the master died; try --time-scale=2")
    cluster.await_master(other_than=old)

    traffic.drain().assert_holds(not_early, no_loss, no_duplicates)


@requirement("MSG-6")
def test_order_and_bodies_survive(cluster: Cluster, traffic: Traffic) -> None:
    """One producer's binary messages, of up to 1 MiB, come whole and in order from the next master."""
    sizes = [1, 255, 64 * KIB - 1, 64 * KIB, 64 * KIB + 1, 1024 * KIB]
    sizes += (cluster.chance.randrange(1, 4 * KIB) for _ in range(30))
    cluster.chance.shuffle(sizes)
    old = cluster.await_master()
    client = traffic.client(old)
    client.send_in_order(sizes)

    traffic.reconnect(client, fail_over(cluster, old))
    client.send_in_order(sizes[:10])

    traffic.drain().assert_holds(ordered, intact, no_loss)


@requirement("MSG-7")
@layout(volume=Volume.BREAKABLE)
def test_confirmed_messages_survive_a_power_loss(cluster: Cluster, traffic: Traffic) -> None:
    """A killed process leaves its writes in the page cache. Only a power loss shows a missing fsync."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    cluster.disk.cut_power_of(old)

    cluster.await_master(other_than=old)
    traffic.await_receipts(20)
    traffic.drain().assert_holds(no_loss, no_duplicates)


@requirement("MSG-8")
def test_resend_after_a_lost_receipt_gives_at_most_two_copies(cluster: Cluster, traffic: Traffic) -> None:
    """The client cannot know that its first send was stored, so it sends the same message again."""
    old = cluster.await_master()
    message = traffic.send_and_lose_the_receipt(old)

    traffic.client(fail_over(cluster, old)).resend(message)

    traffic.drain().assert_holds(no_duplicates, no_loss)


@requirement("MSG-9")
@layout(volume=Volume.BREAKABLE)
@pytest.mark.parametrize("fault", DiskFault)
def test_failing_disk_gets_no_false_receipt(cluster: Cluster, traffic: Traffic, fault: DiskFault) -> None:
    """Nothing is confirmed while the disk fails, and a node that starts afresh can open what it left."""
    cluster.await_master()
    traffic.await_backlog(50)

    with cluster.disk.failing(fault), cluster.confirming_nothing():
        cluster.watch(2 * cluster.timings.lock_cycle)
        cluster.kill()  # what a node holds only in memory must not hide a loss

    cluster.start()
    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(withholds_receipts, no_loss, no_duplicates, intact)
