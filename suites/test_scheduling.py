"""MSG: a scheduled message arrives once, wherever its moment falls."""

from onemaster.fixtures.scenario import SHAPES, Cluster, Feature, Traffic, requirement
from onemaster.reports.checks import intact, no_duplicates, no_loss, not_early

WEEKS = 40 * 24 * 3600


@requirement("MSG-17")
def test_scheduled_messages_arrive_once_whenever_due(cluster: Cluster, traffic: Traffic) -> None:
    """They are due before a failover, and consumed or not; during it; after it; and long after the run."""
    traffic.needs(Feature.SCHEDULING)
    moment, takeover = 0.1 * cluster.timings.scale, cluster.timings.takeover
    old = cluster.await_master()
    (heir,) = cluster.others(old)
    topic = "news" if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS) else None
    if topic:
        traffic.subscribe_and_leave(old, topic)
    client = traffic.client(old)
    client.schedule(2, WEEKS, queue="never")
    client.schedule(5, moment, queue="unread")
    client.schedule(2, moment, queue="unread", topic=topic)
    client.schedule(10, 2 * moment)
    client.ack(client.receive(10)[:5])
    traffic.await_receipts(10)  # whatever their release made the broker write has been written by now

    client.schedule(2, takeover / 2, queue="after", topic=topic)
    for shape in SHAPES:
        client.schedule(1, takeover * cluster.chance.uniform(0.4, 0.6), shape, queue="after")
    client.schedule(300, 6 * moment, queue="during")
    with heir.paused():  # so that it finds them all due at once
        old.kill()
        cluster.watch(6 * moment)
    traffic.client(cluster.await_master(other_than=old), "during").consume(100)

    cluster.rejoin()
    cluster.fail_over(cluster.await_master())
    traffic.drain().assert_holds(not_early, no_loss, no_duplicates, intact)
