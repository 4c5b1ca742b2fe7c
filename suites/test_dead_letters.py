"""MSG: the dead-letter queue holds what was rejected or has expired, once, and nothing else."""

from dataclasses import replace

from onemaster.fixtures.scenario import (
    EXPIRED,
    LONG_LIVED,
    SHAPES,
    Client,
    Cluster,
    Feature,
    Shape,
    Traffic,
    requirement,
)
from onemaster.reports.checks import dead_letters, headers_intact, intact, no_duplicates, no_loss


def reject_cumulatively(client: Client) -> None:
    """The earlier ones may be dead-lettered or stay, as the broker has it. The later ones must stay."""
    client.listen(cumulative=True)
    client.send(8)
    client.reject([client.receive(8)[3]])


def reject_in_transactions(client: Client) -> None:
    """One is aborted, one committed, and one left open."""
    client.send(8)
    deliveries = client.receive(8)
    aborted, committed, _ = transactions = [client.begin() for _ in range(3)]
    for number, transaction in enumerate(transactions):
        transaction.reject(deliveries[number:6:3])
    committed.ack(deliveries[6:7])
    aborted.abort()
    committed.commit()


@requirement("MSG-15")
def test_rejected_message_is_dead_lettered_once(cluster: Cluster, traffic: Traffic) -> None:
    """Each master is told to reject some. Others are delivered again and again, and never rejected."""
    traffic.needs(Feature.REJECTION)
    master = cluster.await_master()
    sender = traffic.client(master)
    sender.send_shapes([*SHAPES, *LONG_LIVED], queue="poison")
    sender.send(30, queue="poison")
    if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS):
        subscriber = traffic.subscriber(master, "poison")
        sender.publish("poison", 6)
        subscriber.reject(subscriber.receive(6)[:3])

    for _ in range(2):
        cluster.rejoin()
        master = cluster.await_master()
        quitter = traffic.client(master, "poison")
        quitter.receive(20)
        quitter.hang_up()
        client = traffic.client(master, "poison")
        deliveries = client.receive(20)
        client.ack(deliveries[18:])
        client.reject(deliveries[::2][:9])
        if traffic.offers(Feature.CUMULATIVE_ACKS):
            reject_cumulatively(traffic.client(master))
        if traffic.offers(Feature.TRANSACTED_REJECTION):
            reject_in_transactions(traffic.client(master))
        cluster.fail_over(master)

    traffic.drain().assert_holds(dead_letters, no_loss, no_duplicates, intact, headers_intact)


@requirement("MSG-16")
def test_only_expired_messages_are_dead_lettered(cluster: Cluster, traffic: Traffic) -> None:
    """Messages expire before a failover, during it, or not for minutes or weeks."""
    traffic.needs(Feature.EXPIRY)
    old = cluster.await_master()
    brief = Shape(time_to_live=0.2 * cluster.timings.scale)
    lasting = [Shape(), Shape(time_to_live=4000), *LONG_LIVED]
    mixture = [EXPIRED, *lasting, replace(EXPIRED, body=70_000), EXPIRED, *lasting]
    client = traffic.client(old)
    if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS):
        traffic.subscribe_and_leave(old, "news")
        for shape in lasting:
            client.publish("news", 2, shape)
    client.send_shapes(mixture)
    client.receive(2 * len(lasting))  # the first master has now met the expired ones too
    client.send_shapes([*mixture, brief, brief], queue="unread")
    client.send_shapes([brief, brief])

    cluster.fail_over(old)

    traffic.drain().assert_holds(dead_letters, no_loss, no_duplicates, headers_intact)
