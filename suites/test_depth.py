"""MSG: a store that is deep, or old, gives up all that it holds."""

import pytest

from onemaster.fixtures.scenario import Cluster, Feature, Shape, Traffic, layout, requirement
from onemaster.reports.checks import atomic_transactions, intact, keeps_role, no_duplicates, no_loss, ordered

KIB = 1024
TINY = Shape(8)


@requirement("MSG-10")
def test_deep_backlog_survives_in_order(cluster: Cluster, traffic: Traffic) -> None:
    """Over 20,000 stored messages: in one deep queue, a hundred shallow ones, and subscriptions.

    The first 15,000 are ballast that is never read. Pages of any usual size still end among the rest.
    """
    old = cluster.await_master()
    client = traffic.client(old)
    readers = 2 if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS) else 0
    ballast = None
    if readers:
        traffic.subscriber(old, *["deep"] * readers).close()
        ballast = traffic.subscriber(old, *["ballast"] * 30)
        ballast.close()
        client.publish("ballast", 500, TINY)

    for step in range(100):  # interleaved, so that a page of the store ends in each of them
        with client.without_waiting():
            client.send(42, TINY, ordered=True)
            client.send(3, TINY, queue=f"shallow-{step}", ordered=True)
            client.publish("deep", 6 if readers else 0, TINY, ordered=True)
        client.send(1, Shape(24 * KIB), queue="heavy", ordered=True)

    new = cluster.fail_over(old, within=cluster.timings.takeover + cluster.timings.startup)

    if ballast and traffic.offers(Feature.UNSUBSCRIBING):
        traffic.reconnect(ballast, new)
        ballast.unsubscribe()
    traffic.drain(in_bulk=True).assert_holds(no_loss, no_duplicates, ordered, intact)


@requirement("MSG-10")
def test_heavy_backlog_survives(cluster: Cluster, traffic: Traffic) -> None:
    """36 MiB outgrow a usual segment, cache and window. They go in on one connection, and out on one."""
    old = cluster.await_master()
    client = traffic.client(old)
    for _ in range(4):
        client.send(12, Shape(768 * KIB), ordered=True)

    new = cluster.fail_over(old, within=cluster.timings.takeover + cluster.timings.startup)
    # Not left to the drain, which would connect anew and so hide that a consumer starves.
    traffic.reconnect(client, new)
    client.listen(prefetch=16 * KIB)  # a window in bytes has 1 KiB for each
    for _ in range(4):
        client.consume(12)

    traffic.drain().assert_holds(no_loss, no_duplicates, ordered, intact)


@requirement("MSG-10", only_on=["shared-file"], needs={Feature.TRANSACTIONS, Feature.TRANSACTED_ACKS})
def test_heavy_backlog_passes_through_transactions(cluster: Cluster, traffic: Traffic) -> None:
    """What a transaction holds counts against its connection, and must stop counting when it ends."""
    old = cluster.await_master()
    client, left = traffic.client(old), 48
    with old.keeping_role(), cluster.going_on():
        for _ in range(8):
            transaction = client.begin()
            transaction.send(6, Shape(768 * KIB), queue=client.name, ordered=True)
            transaction.commit()

    new = cluster.fail_over(old, within=cluster.timings.takeover + cluster.timings.startup)
    traffic.reconnect(client, new)
    client.listen(prefetch=64 * KIB)
    while left:
        deliveries = client.receive_up_to(left)
        transaction = client.begin()
        transaction.ack(deliveries)
        transaction.commit()
        left -= len(deliveries)

    traffic.drain().assert_holds(keeps_role, atomic_transactions, no_loss, no_duplicates, ordered, intact)


@requirement("MSG-10", needs={Feature.DURABLE_SUBSCRIPTIONS})
def test_many_subscriptions_survive(cluster: Cluster, traffic: Traffic) -> None:
    """Each of 600 durable subscriptions gets what was published before a failover, and after it."""
    traffic.needs(Feature.DURABLE_SUBSCRIPTIONS)
    old = cluster.await_master()
    topics = [f"wide-{number}" for number in range(20)]
    for topic in topics:
        traffic.subscriber(old, *[topic] * 30).close()
    before = traffic.client(old)
    for topic in topics[::4]:
        before.publish(topic, 1, TINY)

    after = traffic.client(cluster.fail_over(old, within=cluster.timings.takeover + cluster.timings.startup))
    for topic in topics:
        after.publish(topic, 1, TINY)

    traffic.drain().assert_holds(no_loss, no_duplicates)


def start_with_small_segments(cluster: Cluster) -> None:
    if not cluster.use_small_segments():
        pytest.skip("needs small journal segments: a driver file gives them under [small_segments]")
    cluster.start()


@requirement("MSG-11")
@layout(started=False)
def test_old_messages_outlive_their_segments(cluster: Cluster, traffic: Traffic) -> None:
    """Far more passes through the journal than stays in it. Old messages are consumed as they are moved."""
    start_with_small_segments(cluster)

    for _ in range(2):
        cluster.rejoin()
        master = cluster.await_master()
        traffic.await_backlog(20)
        keeper, churner = traffic.client(master), traffic.client(master)
        keeper.listen()  # first, since ActiveMQ hands a late consumer only one page until it acks
        keeper.send(400, ordered=True)
        if traffic.offers(Feature.SCHEDULING):
            keeper.schedule(3, cluster.timings.takeover, queue="later")
        old_ones = cluster.chance.sample(keeper.receive(400), 300)
        for start in range(0, 300, 5):
            churner.send(2, Shape(24 * KIB))
            keeper.send(1, queue="trail", ordered=True)
            churner.consume(2)
            keeper.ack(old_ones[start : start + 5])
        cluster.watch(0.3 * cluster.timings.scale)  # some brokers clean up on a timer
        cluster.fail_over(master)

    traffic.drain().assert_holds(no_loss, no_duplicates, ordered, intact)


@requirement("MSG-11", only_on=["shared-file"], needs={Feature.TRANSACTIONS})
@layout(started=False)
def test_transactions_outlive_the_segments_of_their_outcomes(cluster: Cluster, traffic: Traffic) -> None:
    """Each ends many segments after it began, in one that holds nothing else of value. No index helps."""
    start_with_small_segments(cluster)
    master = cluster.await_master()
    traffic.await_backlog(20)
    keeper, churner = traffic.client(master), traffic.client(master)
    acks = 2 if traffic.offers(Feature.TRANSACTED_ACKS) else 0

    def pass_segments() -> None:
        for _ in range(3):
            churner.send(2, Shape(24 * KIB))
            churner.consume(2)

    with traffic.silenced():
        aborted, *committed = [keeper.open_transaction(sends=3, acks=acks) for _ in range(4)]
        keeper.send(1, queue="trail")
        for end in [aborted.abort, *(each.commit for each in committed)]:
            pass_segments()
            end()
        pass_segments()
        cluster.watch(4 * cluster.timings.scale)  # some brokers compact only a journal that stands still
    cluster.rebuild_from_the_journal()

    traffic.drain().assert_holds(no_loss, no_duplicates, atomic_transactions, intact)
