"""DISK: the disk tears or shortens a write, forgets a name, flips a bit, cannot be read, or hangs."""

import pytest

from onemaster.fixtures.scenario import Cluster, Feature, Shape, Traffic, Trait, Volume, layout, requirement
from onemaster.reports.checks import (
    intact,
    no_duplicates,
    no_loss,
    no_phantoms,
    single_master,
    takes_over,
    withholds_receipts,
)

TEARS = {"header": (1, 12), "start": (13, 60), "end": (-60, -26), "last-bytes": (-3, -1)}


@requirement("DISK-1")
@layout(volume=Volume.BREAKABLE)
@pytest.mark.parametrize("where", TEARS)
def test_torn_write_costs_nothing_confirmed(cluster: Cluster, traffic: Traffic, where: str) -> None:
    """What is written after a tail that was not cut off is lost only to the recovery after that."""
    cluster.await_master()
    traffic.await_backlog(50)

    for _ in range(2):
        with traffic.consumers_held():  # so that the write is a message's, in which damage shows
            cluster.disk.tear_a_write(*cluster.nodes, at=cluster.chance.randint(*TEARS[where]))
        cluster.restart()
        cluster.await_master()
        traffic.await_receipts(20)

    cluster.fail_over(cluster.await_master())
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates, no_phantoms, intact)


@requirement("DISK-2")
@layout(started=False, volume=Volume.BREAKABLE)
def test_power_loss_undoes_unsynced_names(cluster: Cluster, traffic: Traffic) -> None:
    """Syncing a file does not sync its name. A pure pair is rebuilt from each node's store in turn."""
    cluster.use_small_segments()
    cluster.start()

    for survivor in cluster.nodes:
        master = cluster.await_master()
        traffic.await_backlog(50)
        traffic.consume_all(master)  # so that old files are removed, too
        traffic.client(master).send_in_order([64 * 1024] * 20)
        traffic.await_receipts(10)

        cluster.disk.cut_power_of(*cluster.nodes, names=True)
        if cluster.topology.has(Trait.PAIR):
            cluster.recover_from(survivor)
        else:
            cluster.start()

    cluster.await_master()
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates, intact)


@requirement("DISK-3")
@layout(volume=Volume.BREAKABLE)
@pytest.mark.parametrize("once", [False, True], ids=["lasting", "passing"])
def test_read_error_in_recovery_loses_nothing(cluster: Cluster, traffic: Traffic, once: bool) -> None:
    """What cannot be read now is not gone. A passing error meets each read of the recovery in turn."""
    old = cluster.await_master()
    if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS):
        traffic.subscribe_and_leave(old, "news")
        traffic.client(old).publish("news", 5)
    traffic.await_backlog(50)

    with cluster.disk.failing_reads(once=once):
        old.kill()
        cluster.watch(cluster.timings.takeover)

    cluster.rejoin()
    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates, intact)


@requirement("DISK-3")
@layout(volume=Volume.BREAKABLE)
def test_read_error_in_delivery_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """A new master has to read what it delivers, and may neither skip nor invent it."""
    old = cluster.await_master()
    client = traffic.client(old)
    client.send(20)
    traffic.reconnect(client, cluster.fail_over(old))
    cluster.rejoin()

    with cluster.disk.failing_reads(provoked_by=client.listen):
        cluster.watch(cluster.timings.lock_cycle)

    cluster.rejoin()
    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates, intact)


@requirement("DISK-4")
@layout(volume=Volume.BREAKABLE)
@pytest.mark.parametrize("killed", [False, True], ids=["outlived", "killed"])
def test_hanging_disk_gets_no_receipt(cluster: Cluster, traffic: Traffic, killed: bool) -> None:
    """The sync of a killed master never ends, so its heir reads a write that a power loss can yet undo."""
    old = cluster.await_master()
    traffic.await_backlog(50)

    with cluster.disk.hanging(), cluster.confirming_nothing():
        cluster.watch(cluster.timings.takeover)
        if killed:
            old.kill()

    cluster.await_master()
    traffic.await_receipts(20)
    if killed:
        cluster.disk.cut_power_of(*cluster.nodes)
        cluster.start()
        cluster.await_master()
    traffic.drain().assert_holds(withholds_receipts, takes_over, single_master, no_loss, no_duplicates)


@requirement("DISK-4")
@layout(volume=Volume.BREAKABLE)
def test_send_whose_own_sync_hangs_gets_no_receipt(cluster: Cluster, traffic: Traffic) -> None:
    """Under load, the request that meets the hang began before it, and may rightly have been confirmed."""
    client = traffic.client(cluster.await_master())
    client.send(1)  # so that the queue is there, and the next sync is a message's

    with traffic.silenced():
        cluster.watch(0.5 * cluster.timings.scale)
        with cluster.disk.hanging_from_the_next_sync(), cluster.confirming_nothing():
            with client.without_waiting():
                client.send(1)
            cluster.watch(cluster.timings.takeover)

    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(withholds_receipts, single_master, no_loss, no_duplicates)


@requirement("DISK-5")
@layout(volume=Volume.BREAKABLE)
def test_power_loss_in_recovery_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The power fails during a starting master's first sync, then during its second, and so on."""
    first, _ = cluster.nodes
    cluster.await_master()
    traffic.await_backlog(50)
    cluster.kill()

    for syncs in range(5):
        cluster.cut_power_during_recovery(first, after_syncs=syncs)

    cluster.start()
    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates, intact)


@requirement("DISK-6")
@layout(volume=Volume.BREAKABLE)
def test_short_writes_cost_nothing_confirmed(cluster: Cluster, traffic: Traffic) -> None:
    """A disk that is full for a moment takes a part of a write, with no error, and then takes the rest."""
    cluster.await_master()
    traffic.await_backlog(50)

    with traffic.consumers_held():  # so that what was written is still there to be read
        with cluster.disk.shortening_writes():
            cluster.watch(cluster.timings.scale)
        cluster.kill()
        cluster.restart()

    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates, no_phantoms, intact)


@requirement("DISK-7")
def test_flipped_bit_costs_no_other_message(cluster: Cluster, traffic: Traffic) -> None:
    """The damaged message was consumed. A node may refuse the store, until it is mended."""
    client = traffic.client(cluster.await_master())
    body = cluster.chance.randbytes(64)
    traffic.await_backlog(20)
    with traffic.silenced():  # so that no other message shares its write
        cluster.watch(0.5 * cluster.timings.scale)
        client.send(1, Shape(body))
        client.consume(1)
    client.send(20)
    cluster.kill()

    first = cluster.nodes[0]
    with cluster.store_damaged(within=body):
        first.launch()
        if not first.comes_to_serve(cluster.timings.startup):
            cluster.kill()

    cluster.rejoin()
    cluster.await_master()
    traffic.drain().assert_holds(takes_over, no_loss, no_duplicates, intact)
