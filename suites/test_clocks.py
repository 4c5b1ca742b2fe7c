"""CLOCK: a running node's wall clock jumps, as when NTP or an operator sets it."""

from contextlib import ExitStack

from onemaster.fixtures.scenario import Cluster, Traffic, layout, requirement
from onemaster.reports.checks import keeps_role, no_duplicates, no_loss, not_early, single_master, takes_over


def start_for_steps(cluster: Cluster) -> float:
    """Returns a step that no bound can absorb."""
    cluster.use_steppable_clocks()
    cluster.start()
    return 3 * cluster.timings.takeover


@requirement("CLOCK-1")
@layout(started=False)
def test_step_of_the_masters_clock_changes_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """Set back, it must not let its lock lapse. Set ahead, it must not resign, or lock for too long."""
    step = start_for_steps(cluster)
    master = cluster.await_master()
    traffic.await_backlog(20)

    with ExitStack() as to_the_end:
        with master.keeping_role():
            with master.clock_stepped(-step):
                cluster.watch(cluster.timings.lock_cycle + cluster.timings.silence)
            to_the_end.enter_context(master.clock_stepped(step))
            cluster.watch(2 * cluster.timings.keep_alive)
        cluster.fail_over(master)

    traffic.drain().assert_holds(keeps_role, takes_over, single_master, no_loss, no_duplicates)


@requirement("CLOCK-2")
@layout(started=False)
def test_step_of_the_slaves_clock_changes_nothing(cluster: Cluster, traffic: Traffic) -> None:
    """Set ahead, it must not think the master gone. Set back, it must not oversleep, or reuse an id."""
    step = start_for_steps(cluster)
    master = cluster.await_master()
    (slave,) = cluster.others(master)
    traffic.await_backlog(20)

    with master.keeping_role(), slave.clock_stepped(step):
        cluster.watch(cluster.timings.lock_cycle + cluster.timings.silence)

    with slave.clock_stepped(-step):
        cluster.fail_over(master)
        traffic.await_receipts(20)

    traffic.drain().assert_holds(keeps_role, takes_over, single_master, no_loss, no_duplicates)


@requirement("CLOCK-3")
@layout(started=False)
def test_no_step_makes_a_scheduled_message_early(cluster: Cluster, traffic: Traffic) -> None:
    """The messages are scheduled by clocks that are behind, and then wait under clocks that are ahead."""
    cluster.use_scheduler()
    step = start_for_steps(cluster)
    master = cluster.await_master()
    (slave,) = cluster.others(master)
    client = traffic.client(master)
    client.listen()

    with master.clock_stepped(-step), slave.clock_stepped(-step):
        client.schedule(10, delay=cluster.timings.lock_cycle + cluster.timings.recovery / 3)

    with master.clock_stepped(step), slave.clock_stepped(step):
        client.schedule(1, delay=0.001)  # which makes the master look at what else is due
        cluster.watch(cluster.timings.keep_alive)
        traffic.reconnect(client, cluster.fail_over(master))
        client.listen()
        record = traffic.drain()

    record.assert_holds(not_early, no_loss, no_duplicates)
