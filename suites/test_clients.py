"""CLIENT: what a library that fails over by itself does with the work that a failover interrupts."""

import pytest

from onemaster.fixtures.scenario import Cluster, Direction, Traffic, requirement
from onemaster.reports.checks import (
    ack_is_final,
    atomic_transactions,
    no_duplicates,
    no_loss,
    no_phantoms,
    ordered,
    rollback_is_true,
    takes_over,
    times_out,
)


@requirement("CLIENT-1")
@pytest.mark.parametrize("lost", [Direction.OUTBOUND, Direction.INBOUND], ids=["requests", "replies"])
def test_interrupted_sends_are_replayed(cluster: Cluster, traffic: Traffic, lost: Direction) -> None:
    """The link loses a send or its reply, and the master dies. The application sees no exception."""
    old = cluster.await_master()
    traffic.await_backlog(20)
    client = traffic.failover_client()
    client.send(5, ordered=True)

    with old.client_link.blackholed(lost):
        with client.without_waiting():
            client.send(5, ordered=True)
        cluster.watch(0.3 * cluster.timings.scale)
        old.kill()

    cluster.await_master(other_than=old)
    client.await_receipts(5)
    client.send(5, ordered=True)
    traffic.drain().assert_holds(no_loss, no_duplicates, ordered)


@requirement("CLIENT-1", needs={"xa"})
def test_open_transactions_are_replayed(cluster: Cluster, traffic: Traffic) -> None:
    """The next master knows nothing of a local transaction, or of a branch that was not yet prepared."""
    old = cluster.await_master()
    local = traffic.failover_client().begin()
    branch = traffic.failover_client().begin_xa()
    for transaction in (local, branch):
        transaction.send(5, ordered=True)

    cluster.fail_over(old)

    for transaction in (local, branch):
        transaction.send(5, ordered=True)
    branch.prepare()
    for transaction in (local, branch):
        transaction.commit()
    traffic.drain().assert_holds(atomic_transactions, no_loss, no_duplicates, ordered)


@requirement("CLIENT-2")
def test_commit_whose_reply_is_lost_is_not_called_a_rollback(cluster: Cluster, traffic: Traffic) -> None:
    """The master commits, and dies before the client has heard of it."""
    old = cluster.await_master()
    transaction = traffic.failover_client().begin()
    transaction.send(5, queue="batch")
    reader = traffic.client(old, "batch")

    with old.client_link.blackholed(Direction.INBOUND):
        transaction.begin_commit()
        reader.receive(5)
        old.kill()

    cluster.await_master(other_than=old)
    transaction.await_answer()
    traffic.drain().assert_holds(rollback_is_true, atomic_transactions, no_duplicates)


@requirement("CLIENT-2")
def test_commit_of_acks_whose_reply_is_lost_is_not_called_a_rollback(
    cluster: Cluster, traffic: Traffic
) -> None:
    """A consumer that undoes its own work at the exception waits in vain for the messages to come again."""
    old = cluster.await_master()
    transaction = traffic.failover_client().open_transaction(sends=0, acks=5)

    with old.client_link.blackholed(Direction.INBOUND):
        transaction.begin_commit()
        cluster.watch(2 * cluster.timings.scale)  # a commit of acks shows to no one
        old.kill()

    cluster.await_master(other_than=old)
    transaction.await_answer()
    traffic.drain().assert_holds(rollback_is_true, atomic_transactions, no_duplicates)


@requirement("CLIENT-3", needs={"own_failover"})
def test_branch_whose_commit_has_no_reply_takes_effect_once(cluster: Cluster, traffic: Traffic) -> None:
    """The master commits, and dies. Recovery must not find the branch again."""
    old = cluster.await_master()
    branch = traffic.failover_client().begin_xa()
    branch.send(5, queue="branch")
    branch.prepare()
    reader = traffic.client(old, "branch")

    with old.client_link.blackholed(Direction.INBOUND):
        branch.begin_commit()
        reader.receive(5)
        old.kill()

    new = cluster.await_master(other_than=old)
    branch.await_answer()
    traffic.recover(branch, new, commit=True)
    traffic.drain().assert_holds(atomic_transactions, no_loss, no_duplicates)


@requirement("CLIENT-3")
def test_prepared_work_survives_two_failovers(cluster: Cluster, traffic: Traffic) -> None:
    """Its client is gone. The third master commits one branch of sends and acks, and rolls one back."""
    old = cluster.await_master()
    client = traffic.client(old)
    client.send(10)
    kept, undone = client.begin_xa(), client.begin_xa()
    for branch in (kept, undone):
        branch.send(5)
        branch.ack(client.receive(5))
        branch.prepare()
    client.hang_up()

    cluster.fail_over(old)
    cluster.rejoin()
    last = cluster.fail_over(cluster.await_master())

    traffic.recover(kept, last, commit=True)
    traffic.recover(undone, last, commit=False)
    traffic.drain().assert_holds(atomic_transactions, no_loss, no_duplicates, no_phantoms)


@requirement("CLIENT-3")
@pytest.mark.parametrize("commit", [True, False], ids=["committed", "rolled-back"])
def test_subscribers_prepared_acks_are_its_own(cluster: Cluster, traffic: Traffic, commit: bool) -> None:
    """Of a topic's other subscribers, one has consumed those messages, and one is still owed them."""
    old = cluster.await_master()
    subscriber, level, behind = (traffic.subscriber(old, "news") for _ in range(3))
    behind.hang_up()
    traffic.client(old).publish("news", 10, ordered=True)
    level.consume(5)
    branch = subscriber.begin_xa()
    branch.ack(subscriber.receive(10)[:5])
    branch.prepare()

    new = cluster.fail_over(old)
    traffic.reconnect(behind, new)
    behind.consume(5)
    traffic.recover(branch, new, commit=commit)
    traffic.reconnect(level, new)
    level.consume(5)

    traffic.drain().assert_holds(no_loss, no_duplicates, ordered)


@requirement("CLIENT-3")
def test_prepared_acks_keep_their_messages_back(cluster: Cluster, traffic: Traffic) -> None:
    """A subscriber returns before the outcome and takes what it is given: at one master, and at the next."""
    old = cluster.await_master()
    subscriber = traffic.subscriber(old, "news")
    traffic.client(old).publish("news", 10)
    branch = subscriber.begin_xa()
    branch.ack(subscriber.receive(10)[:5])
    branch.prepare()

    traffic.reconnect(subscriber, old)
    subscriber.consume(2)
    traffic.await_receipts(5)  # an ack that is confirmed too early is for MSG-19 to find
    new = cluster.fail_over(old)
    traffic.reconnect(subscriber, new)
    subscriber.consume(2)

    traffic.recover(branch, new, commit=True)
    traffic.drain().assert_holds(no_loss, no_duplicates)


@requirement("CLIENT-4")
def test_recovered_branch_stays_committed(cluster: Cluster, traffic: Traffic) -> None:
    """The client that prepared it lives on, while recovery commits it between two failovers."""
    old = cluster.await_master()
    client = traffic.failover_client(useAsyncSend=False)
    branch = client.begin_xa()
    branch.send(5, queue="branch")
    branch.prepare()

    second = cluster.fail_over(old)
    client.send(1)  # it follows whatever the client replays
    traffic.recover(branch, second, commit=True)
    traffic.client(second, "branch").consume(5)

    cluster.rejoin()
    last = cluster.fail_over(cluster.await_master())
    client.send(1)
    traffic.recover(branch, last, commit=True)
    traffic.drain().assert_holds(no_duplicates, no_loss)


@requirement("CLIENT-5")
def test_send_times_out_and_the_client_carries_on(cluster: Cluster, traffic: Traffic) -> None:
    """With `timeout`, a send does not block through an outage. The same connection serves afterwards."""
    cluster.await_master()
    client = traffic.failover_client(timeout=500, useAsyncSend=False, maxReconnectDelay=100)
    client.send(5)

    cluster.kill()
    cluster.watch(cluster.timings.scale)  # a send that has left before the client notices waits for ever
    client.send_in_vain(timeout=0.5)

    cluster.start()
    cluster.await_master()
    client.send(5)
    traffic.drain().assert_holds(times_out, no_loss, no_duplicates)


@requirement("CLIENT-6")
def test_acknowledged_message_stays_away_after_an_outage(cluster: Cluster, traffic: Traffic) -> None:
    """The application waits for its acks, and makes one while no broker is up."""
    cluster.await_master()
    client = traffic.failover_client(sendAcksAsync=False, useAsyncSend=False)
    client.send(1)
    deliveries = client.receive(1)

    cluster.kill()
    cluster.watch(cluster.timings.scale)
    client.ack(deliveries, wait=False)
    cluster.watch(cluster.timings.scale)
    client.hang_up()

    cluster.start()
    cluster.await_master()
    traffic.drain().assert_holds(ack_is_final, no_loss)


@requirement("CLIENT-7")
def test_priority_backup_follows_the_master(cluster: Cluster, traffic: Traffic) -> None:
    """The client leaves its preferred node, stays away while that is a slave, and returns when it rules."""
    preferred = cluster.await_master()
    nodes = [preferred, *cluster.others(preferred)]
    client = traffic.failover_client(directly=nodes, priorityBackup=True, randomize=False)
    client.send(5, ordered=True)

    heir = cluster.fail_over(preferred)
    client.send(5, ordered=True)
    cluster.rejoin()
    client.send(5, ordered=True)

    cluster.fail_over(heir)
    client.send(5, ordered=True)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates, ordered)
