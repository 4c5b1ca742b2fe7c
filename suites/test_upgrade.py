"""UPGRADE: the nodes change their release one at a time, under traffic."""

from onemaster.fixtures.scenario import Cluster, Node, Traffic, requirement
from onemaster.reports.checks import keeps_role, no_duplicates, no_loss, single_master, takes_over


def roll(cluster: Cluster, traffic: Traffic, master: Node, *, back: bool = False) -> Node:
    """The slave first, then a failover, then the other node. Returns the new master."""
    (slave,) = cluster.others(master)
    traffic.await_backlog(50)
    with master.keeping_role():
        slave.stop(promptly=False)
        slave.upgrade(back=back)
        slave.start()

    master.stop()
    cluster.await_master(other_than=master)
    traffic.await_receipts(20)

    with slave.keeping_role():
        master.upgrade(back=back)
        master.start()
    return slave


@requirement("UPGRADE-1")
def test_rolling_upgrade_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """Two releases share one lock, and the later reads what the earlier stored. The last node serves too."""
    master = roll(cluster, traffic, cluster.await_master())
    traffic.await_backlog(50)

    cluster.fail_over(master)
    traffic.await_receipts(20)
    traffic.drain().assert_holds(keeps_role, takes_over, single_master, no_loss, no_duplicates)


@requirement("UPGRADE-2")
def test_upgrade_can_be_rolled_back(cluster: Cluster, traffic: Traffic) -> None:
    """The earlier release reads a store that the later one has opened and written to."""
    master = roll(cluster, traffic, cluster.await_master())

    roll(cluster, traffic, master, back=True)
    traffic.await_receipts(20)
    traffic.drain().assert_holds(keeps_role, takes_over, single_master, no_loss, no_duplicates)
