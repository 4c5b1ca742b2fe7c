"""MSG: a transaction ends as its client was told, whatever it spans."""

from onemaster.fixtures.scenario import TRANSIENT, Cluster, Feature, Shape, Traffic, requirement
from onemaster.reports.checks import atomic_transactions, no_duplicates, no_loss, no_phantoms, ordered


@requirement("MSG-13")
def test_sends_follow_their_transactions(cluster: Cluster, traffic: Traffic) -> None:
    """One connection interleaves an aborted, an open and a committed one. The last COMMIT is a large one."""
    traffic.needs(Feature.TRANSACTIONS)
    old = cluster.await_master()
    topics = ["news", "sport"] if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS) else []
    for topic in topics * 2:
        traffic.subscribe_and_leave(old, topic)
    client = traffic.client(old)
    aborted, _, committed = transactions = [client.begin() for _ in range(3)]
    for queue in ("first", "second", "third"):
        for transaction in transactions:
            transaction.send(3, queue=queue, ordered=True)
            for topic in topics:
                transaction.publish(topic, 1)
            if traffic.offers(Feature.SCHEDULING):
                transaction.schedule(1, cluster.timings.scale, queue="later")
    aborted.abort()
    committed.send(1, TRANSIENT)
    committed.commit()
    large = client.begin()
    large.send(1, TRANSIENT, queue="transient")
    large.send(600, Shape(2048), ordered=True)
    large.commit()

    cluster.fail_over(old)

    traffic.drain().assert_holds(atomic_transactions, no_phantoms, no_loss, no_duplicates, ordered)


@requirement("MSG-13")
def test_acks_follow_their_transactions(cluster: Cluster, traffic: Traffic) -> None:
    """Acks of a queue, cumulative ones and a subscriber's are aborted, repeated, abandoned and committed."""
    traffic.needs(Feature.TRANSACTED_ACKS, Feature.CUMULATIVE_ACKS, Feature.DURABLE_SUBSCRIPTIONS)
    old = cluster.await_master()
    single, batch, quitter = (traffic.client(old) for _ in range(3))
    subscriber = traffic.subscriber(old, "news")
    batch.listen(cumulative=True)
    single.publish("news", 20)
    for client in (single, batch, quitter):
        client.send(20)

    for client in (quitter, subscriber, batch, single):
        deliveries = client.receive(20)
        aborted = client.begin()
        aborted.ack(deliveries[:4])
        aborted.abort()
        client.ack(deliveries[5:6] if client is batch else deliveries[:6])
        committed = client.begin()
        committed.ack(deliveries[6:10])
        committed.commit()
        last = client.begin()
        last.ack(deliveries[10:15])
        if client is quitter:
            quitter.hang_up()
        else:
            last.abort()

    cluster.fail_over(old)

    traffic.drain().assert_holds(atomic_transactions, no_loss, no_duplicates)
