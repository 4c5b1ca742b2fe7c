"""PURE: the pair shares nothing, and the master copies each change to its slave."""

import pytest

from onemaster.fixtures.scenario import Cluster, Feature, Shape, Traffic, layout, requirement
from onemaster.reports.checks import (
    exits,
    intact,
    keeps_role,
    no_duplicates,
    no_loss,
    ordered,
    single_master,
    slave_closed,
    takes_over,
    withholds_receipts,
)


@requirement("PURE-1")
@layout(started=False)
def test_nothing_is_confirmed_before_the_slave_has_it(cluster: Cluster, traffic: Traffic) -> None:
    """The replication link goes silent, for less than its time-out: first for a while, then for good."""
    master, slave = cluster.nodes
    moment = 0.5 * cluster.timings.scale
    cluster.configure(replicationTimeout=20_000 * moment)
    cluster.start()
    cluster.await_master()

    with traffic.consumers_held():
        traffic.await_backlog(20)
        client = traffic.client(master)
        client.send(5)
        deliveries = client.receive(5)
        transaction = traffic.client(master).open_transaction(sends=5, acks=5)
        with slave.store_link.stalled(), cluster.confirming_nothing():
            traffic.send_to(master)
            client.ack(deliveries, wait=False)
            transaction.begin_commit()
            cluster.watch(moment)
        traffic.await_receipts(10)
        with slave.store_link.blackholed():
            traffic.send_to(master)
            cluster.watch(moment)
            master.kill()

    cluster.await_master(other_than=master)
    traffic.drain().assert_holds(withholds_receipts, no_loss, no_duplicates)


@requirement("PURE-2")
@layout(started=False)
def test_slave_shuts_down_with_its_master_when_told_to(cluster: Cluster, traffic: Traffic) -> None:
    """With shutdownOnMasterFailure the slave is only a copy, and the pair is rebuilt from it."""
    master, slave = cluster.nodes
    slave.configure(shutdownOnMasterFailure=True)
    cluster.start()
    traffic.await_backlog(50)

    with slave.serving_no_one():
        master.kill()
        slave.await_exit()

    cluster.recover_from(slave)
    cluster.await_master()
    traffic.drain().assert_holds(slave_closed, exits, no_loss, no_duplicates)


@requirement("PURE-3")
@layout(started=False)
def test_master_waits_for_its_slave_when_told_to(cluster: Cluster, traffic: Traffic) -> None:
    """With waitForSlave no message is ever held by the master alone."""
    master, slave = cluster.nodes
    master.configure(waitForSlave=True)

    with master.serving_no_one():
        master.start()
        cluster.watch(cluster.timings.recovery)

    slave.start()
    cluster.await_master()
    traffic.await_backlog(20)
    master.kill()
    cluster.await_master(other_than=master)
    traffic.drain().assert_holds(slave_closed, takes_over, no_loss)


@requirement("PURE-4")
@layout(started=False)
def test_master_shuts_down_with_its_slave_when_told_to(cluster: Cluster, traffic: Traffic) -> None:
    """With shutdownOnSlaveFailure the slave's copy is whole to the end, so the pair is rebuilt from it."""
    master, slave = cluster.nodes
    master.configure(shutdownOnSlaveFailure=True)
    cluster.start()
    traffic.await_backlog(50)

    slave.kill()
    with cluster.confirming_nothing():
        master.await_step_down()
        master.await_exit()

    cluster.recover_from(slave)
    cluster.await_master()
    traffic.drain().assert_holds(withholds_receipts, exits, no_loss, no_duplicates)


@requirement("PURE-5")
def test_master_outlives_its_slave_by_default(cluster: Cluster, traffic: Traffic) -> None:
    """The master loses its slave, and none of its clients."""
    master, slave = cluster.nodes
    traffic.await_backlog(50)

    with master.keeping_role():
        slave.kill()
        cluster.watch(cluster.timings.handover)

    traffic.await_receipts(20)
    traffic.drain().assert_holds(keeps_role, no_loss, no_duplicates)


@requirement("PURE-6")
@layout(nodes=3, started=False)
def test_second_slave_is_refused(cluster: Cluster, traffic: Traffic) -> None:
    """The first slave still has everything when the master dies, and the second never serves."""
    master, slave, latecomer = cluster.nodes
    cluster.start(master, slave)
    traffic.await_backlog(50)

    with latecomer.serving_no_one():
        with master.keeping_role(), slave.serving_no_one():
            with latecomer.store_link.used():
                latecomer.launch()
            cluster.watch(cluster.timings.handover)
        master.kill()
        cluster.await_master(other_than=master)
        cluster.watch(cluster.timings.handover)

    traffic.drain().assert_holds(slave_closed, takes_over, single_master, no_loss)


@requirement("PURE-6")
@layout(nodes=3, started=False)
def test_second_slave_does_not_disturb_a_copy(cluster: Cluster, traffic: Traffic) -> None:
    """It comes while the first is being given 5 MiB. The first is still the only heir."""
    master, slave, latecomer = cluster.nodes
    moment = 0.25 * cluster.timings.scale
    cluster.configure_or_skip(replicationTimeout=80_000 * moment)
    master.start()
    traffic.client(cluster.await_master()).send(80, Shape(64 * 1024))
    traffic.await_backlog(20)

    with master.keeping_role(), slave.serving_no_one(), latecomer.serving_no_one():
        with slave.store_link.delayed(moment):
            with slave.store_link.used():
                slave.launch()
            with slave.store_link.used():  # the answer to its login
                pass
            with slave.store_link.stalled():
                with latecomer.store_link.used():
                    latecomer.launch()
                cluster.watch(moment)
        slave.await_in_sync()
        cluster.watch(8 * moment)
    cluster.fail_over(master)
    cluster.watch(4 * moment)

    traffic.drain().assert_holds(keeps_role, slave_closed, takes_over, single_master, no_loss)


@requirement("PURE-7")
@layout(started=False)
def test_only_the_right_password_replicates(cluster: Cluster, traffic: Traffic) -> None:
    """A slave that logs in takes over. The same slave, turned away, does not, whatever it still holds."""
    master, slave = cluster.nodes
    if cluster.overrides("password"):
        pytest.skip("needs to give the slave a wrong password: leave password out of --broker-set")
    cluster.configure(userName="replicator", password="correct horse")
    cluster.start()
    traffic.await_backlog(50)
    master.kill()
    cluster.await_master(other_than=master)
    cluster.recover_from(slave)

    slave.stop(promptly=False)
    slave.configure(password="wrong horse")
    with slave.serving_no_one():
        with slave.store_link.used():
            slave.launch()
        cluster.watch(cluster.timings.handover)
        traffic.await_receipts(20)
        master.kill()
        cluster.watch(cluster.timings.handover + cluster.timings.scale)

    slave.configure(password="correct horse")
    cluster.recover_from(master)
    cluster.await_master()
    traffic.drain().assert_holds(takes_over, slave_closed, no_loss, no_duplicates)


@requirement("PURE-8")
def test_manual_recovery_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The rebuilt pair has what the slave confirmed alone, and can fail over again."""
    master, slave = cluster.nodes
    traffic.await_backlog(50)
    master.kill()
    cluster.await_master(other_than=master)
    traffic.await_receipts(20)

    cluster.recover_from(slave)

    traffic.await_failover_client(leaving=slave)
    traffic.await_receipts(20)
    master.kill()
    cluster.await_master(other_than=master)
    traffic.drain().assert_holds(takes_over, single_master, no_loss, no_duplicates)


@requirement("PURE-9")
@pytest.mark.parametrize("fault", ["cut", "pause"])
def test_lost_contact_gives_two_masters(cluster: Cluster, traffic: Traffic, fault: str) -> None:
    """Hazard: with no third party, the slave cannot tell a dead master from a silent one."""
    master, slave = cluster.nodes
    traffic.await_backlog(20)

    with slave.store_link.cut() if fault == "cut" else master.paused():
        cluster.await_master(other_than=master)
        traffic.send_to(master)

    cluster.watch(cluster.timings.handover)
    traffic.drain().assert_holds(single_master)


@requirement("PURE-9")
@layout(started=False)
@pytest.mark.parametrize("fault", ["cut", "pause"])
def test_lost_contact_gives_one_master_if_the_slave_shuts_down(
    cluster: Cluster, traffic: Traffic, fault: str
) -> None:
    """shutdownOnMasterFailure gives up the takeover, and with it the hazard."""
    master, slave = cluster.nodes
    slave.configure(shutdownOnMasterFailure=True)
    cluster.start()
    traffic.await_backlog(20)

    with slave.serving_no_one(), slave.store_link.cut() if fault == "cut" else master.paused():
        slave.await_exit()

    cluster.await_master()
    traffic.await_receipts(20)
    traffic.drain().assert_holds(single_master, slave_closed, exits, no_loss, no_duplicates)


@requirement("PURE-10")
@layout(started=False)
def test_late_slave_takes_over_with_everything(cluster: Cluster, traffic: Traffic) -> None:
    """What the master held before the slave attached is copied too."""
    master, slave = cluster.nodes
    master.start()
    traffic.await_backlog(100)

    slave.start()
    slave.await_in_sync()
    master.kill()

    cluster.await_master(other_than=master)
    traffic.drain().assert_holds(no_loss, no_duplicates)


@requirement("PURE-10")
@layout(started=False)
def test_slave_with_a_partial_copy_does_not_take_over(cluster: Cluster, traffic: Traffic) -> None:
    """The master dies when only the beginning of its store has crossed the link."""
    master, slave = cluster.nodes
    master.start()
    traffic.client(cluster.await_master()).send_in_order([64 * 1024] * 16)

    with slave.serving_no_one():
        with slave.store_link.choked_after(256 * 1024) as await_choke:
            slave.start()
            await_choke(or_until=lambda: (role := slave.role()) and role.in_sync)  # some copy nothing
            master.kill()
        cluster.watch(cluster.timings.handover + cluster.timings.scale)

    cluster.recover_from(master)
    cluster.await_master()
    traffic.drain().assert_holds(slave_closed, no_loss, no_duplicates)


@requirement("PURE-11")
def test_restarting_the_failed_master_gives_two_masters(cluster: Cluster, traffic: Traffic) -> None:
    """Hazard: the old master knows nothing of the takeover, and serves its old store."""
    master, _ = cluster.nodes
    traffic.await_backlog(20)
    master.kill()
    cluster.await_master(other_than=master)

    master.start()
    cluster.watch(cluster.timings.recovery)

    traffic.drain().assert_holds(single_master)


@requirement("PURE-12")
@layout(started=False)
def test_slave_that_attaches_under_traffic_gets_everything(cluster: Cluster, traffic: Traffic) -> None:
    """The copy is large and slow, and clients change what it has passed. The slave's old copy is stale."""
    master, slave = cluster.nodes
    cluster.start()
    traffic.await_backlog(50)
    worker, filler = traffic.client(master), traffic.client(master)
    worker.send(300)
    deliveries = worker.receive(300)
    slave.kill()
    worker.ack(deliveries[:50])
    filler.send(4500, Shape(8), ordered=True)
    filler.send(100, Shape(64 * 1024), queue="heavy")
    if traffic.offers(Feature.SCHEDULING):
        filler.schedule(5, cluster.timings.takeover, queue="later")

    with slave.store_link.delayed(0.05 * cluster.timings.scale):
        slave.start()
        for delivery in deliveries[50:]:
            worker.ack([delivery])
            worker.send(1, queue="meanwhile", ordered=True)
            if (role := slave.role()) and role.in_sync:
                break
        slave.await_in_sync()
    cluster.fail_over(master)

    traffic.drain().assert_holds(no_loss, no_duplicates, ordered, intact)
