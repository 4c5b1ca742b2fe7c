"""REPL: nodes that each keep a copy lose nothing, whichever of them are cut off, stopped or forgetful."""

from collections.abc import Sequence

from onemaster.fixtures.scenario import Cluster, Node, Traffic, Volume, layout, requirement
from onemaster.reports.checks import intact, no_duplicates, no_loss, takes_over, withholds_receipts

KEPT = (takes_over, no_loss, no_duplicates, intact)


def leader_with_a_backlog(cluster: Cluster, traffic: Traffic) -> Node:
    cluster.await_master()
    traffic.await_backlog(30)
    cluster.watch(0.25 * cluster.timings.silence)  # a node may note a new queue's members only lazily
    return cluster.await_leader()


def carry_on(cluster: Cluster, traffic: Traffic, returned: Sequence[Node]) -> None:
    """It is a node's return that can undo what was done, and a broker may take a moment to notice it."""
    cluster.await_return(*returned)
    cluster.watch(0.5 * cluster.timings.silence)
    traffic.await_receipts(20)


def outvote(cluster: Cluster, traffic: Traffic, minority: Sequence[Node], *, one_way: bool = False) -> None:
    """An election may be quick. This lasts until each side has given the other up, and acted on that."""
    majority, silence = [node for node in cluster.nodes if node not in minority], cluster.timings.silence
    with cluster.partitioned(majority, minority, one_way=one_way), cluster.confirming_nothing(*minority):
        given_up = cluster.elapsed + silence
        cluster.await_master(among=majority, other_than=minority[0])
        cluster.watch(max(0, given_up - cluster.elapsed) + 0.6 * silence)
    carry_on(cluster, traffic, minority)


@requirement("REPL-1")
def test_majority_outlives_a_killed_leader(cluster: Cluster, traffic: Traffic) -> None:
    """The leader dies with a backlog, and later comes back."""
    leader = leader_with_a_backlog(cluster, traffic)

    cluster.fail_over(leader)
    traffic.await_receipts(20)
    leader.start()

    carry_on(cluster, traffic, [leader])
    traffic.drain().assert_holds(*KEPT)


@requirement("REPL-2")
def test_paused_leader_wakes_and_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """It sleeps through an election, and wakes with sends waiting."""
    leader = leader_with_a_backlog(cluster, traffic)

    with cluster.deposed(leader, asleep=True):
        traffic.await_receipts(10)
        traffic.send_to(leader)

    carry_on(cluster, traffic, [leader])
    traffic.drain().assert_holds(*KEPT)


@requirement("REPL-3")
def test_isolated_leader_confirms_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """It reaches no other node, and its clients still reach it."""
    outvote(cluster, traffic, [leader_with_a_backlog(cluster, traffic)])

    traffic.drain().assert_holds(withholds_receipts, *KEPT)


@requirement("REPL-4")
@layout(nodes=5)
def test_minority_confirms_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The leader keeps one follower, and the other three keep each other."""
    leader = leader_with_a_backlog(cluster, traffic)

    outvote(cluster, traffic, [leader, cluster.follower(leader)])

    traffic.drain().assert_holds(withholds_receipts, *KEPT)


@requirement("REPL-5")
def test_bridge_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The leader and one follower cannot reach each other, and each still sees a majority."""
    leader = leader_with_a_backlog(cluster, traffic)

    with cluster.partitioned([cluster.follower(leader)], [leader]):
        cluster.watch(1.5 * cluster.timings.silence)

    carry_on(cluster, traffic, cluster.nodes)
    traffic.drain().assert_holds(*KEPT)


@requirement("REPL-6")
def test_leader_that_hears_no_one_confirms_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """Its packets reach the others, and theirs do not reach it."""
    outvote(cluster, traffic, [leader_with_a_backlog(cluster, traffic)], one_way=True)

    traffic.drain().assert_holds(withholds_receipts, *KEPT)


@requirement("REPL-7")
def test_flapping_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The leader is cut off three times: too briefly to be given up, for about that long, and for longer."""
    leader = leader_with_a_backlog(cluster, traffic)

    for share in (0.3, cluster.chance.uniform(0.6, 1), 1.2):
        with cluster.partitioned(cluster.others(leader), [leader]), cluster.confirming_nothing(leader):
            cluster.watch(share * cluster.timings.silence)
        cluster.watch(0.2 * cluster.timings.silence)

    carry_on(cluster, traffic, cluster.nodes)
    traffic.drain().assert_holds(withholds_receipts, *KEPT)


@requirement("REPL-8")
@layout(volume=Volume.BREAKABLE)
def test_power_loss_of_every_node_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """Copies in three page caches are no safer than one. The queues are some seconds old by then."""
    leader_with_a_backlog(cluster, traffic)
    cluster.watch(cluster.timings.silence)

    cluster.disk.cut_power_of(*cluster.nodes)
    cluster.start()

    carry_on(cluster, traffic, cluster.nodes)
    traffic.drain().assert_holds(*KEPT)


@requirement("REPL-9")
def test_node_with_an_old_disk_undoes_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The leader dies, and is restored from a snapshot that lacks much of what it had confirmed."""
    leader = leader_with_a_backlog(cluster, traffic)
    snapshot = leader.snapshot()
    traffic.await_receipts(40)

    cluster.fail_over(leader)
    leader.replace_store(snapshot)
    leader.start()

    carry_on(cluster, traffic, [leader])
    traffic.drain().assert_holds(*KEPT)


@requirement("REPL-10")
def test_node_with_an_empty_disk_undoes_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """The leader dies, and returns under its old name with nothing. It may refuse to start."""
    leader = leader_with_a_backlog(cluster, traffic)

    cluster.fail_over(leader)
    leader.replace_store(None)
    leader.launch()

    carry_on(cluster, traffic, cluster.nodes if leader.came_up() else cluster.others(leader))
    traffic.drain().assert_holds(*KEPT)


@requirement("REPL-11")
def test_rolling_restart_loses_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """Each node in turn is stopped and started, the leader first. The others serve meanwhile."""
    leader = leader_with_a_backlog(cluster, traffic)

    for node in (leader, *cluster.others(leader)):
        node.stop(promptly=False)
        cluster.await_master(other_than=node)
        node.start()
        cluster.await_return(node)

    traffic.await_receipts(20)
    traffic.drain().assert_holds(*KEPT)


@requirement("REPL-12")
def test_stale_node_does_not_win(cluster: Cluster, traffic: Traffic) -> None:
    """A follower misses many messages, and returns just as the leader dies. Only one other has them."""
    leader = leader_with_a_backlog(cluster, traffic)
    stale = cluster.follower(leader)
    stale.kill()
    cluster.await_master(other_than=stale)
    traffic.await_receipts(40)

    leader.kill()
    stale.start()

    carry_on(cluster, traffic, [stale])
    traffic.drain().assert_holds(*KEPT)
