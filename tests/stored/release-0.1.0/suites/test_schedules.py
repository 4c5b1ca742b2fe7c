"""SCHEDULE: faults that were drawn at random, or saved after they broke something. Needs --schedules."""

from onemaster.fixtures.scenario import Cluster, Traffic, requirement
from onemaster.fixtures.schedules.player import Player
from onemaster.reports.checks import no_duplicates, no_loss, single_master, takes_over


@requirement("SCHEDULE-1")
def test_schedule(cluster: Cluster, traffic: Traffic, onemaster_player: Player) -> None:
    """Whatever the faults did under mixed traffic, one master returns with all that was confirmed."""
    onemaster_player.start_cluster()
    traffic.mix(cluster.await_master())
    traffic.await_backlog(30)

    onemaster_player.play()

    cluster.await_master()
    traffic.await_receipts(20)
    cluster.watch(cluster.timings.lock_interval + 0.5 * cluster.timings.scale)  # each slave tries the lock
    traffic.drain().assert_holds(single_master, takes_over, no_loss, no_duplicates)
