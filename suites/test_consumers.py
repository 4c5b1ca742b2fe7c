"""MSG: each consumer and subscriber goes on just where its confirmed acks left it."""

import pytest

from onemaster.fixtures.scenario import Cluster, Feature, Traffic, requirement
from onemaster.reports.checks import no_duplicates, no_loss, only_while_subscribed, ordered


@requirement("MSG-12")
def test_acks_remove_just_what_they_cover(cluster: Cluster, traffic: Traffic) -> None:
    """Twice over, so that the second master's acks are of messages that it inherited."""
    traffic.needs(Feature.CUMULATIVE_ACKS)
    client = traffic.client(cluster.await_master())
    for queue in ("gaps", "cumulative", "contested", "handed-on"):
        client.send(120, queue=queue)

    for _ in range(2):
        cluster.rejoin()
        master = cluster.await_master()
        picky, batch = traffic.client(master, "gaps"), traffic.client(master, "cumulative")
        batch.listen(cumulative=True, prefetch=60)
        rivals = [traffic.client(master, "contested") for _ in range(3)]
        for rival in rivals:
            rival.listen(prefetch=12)
        quitter, stayer = (traffic.client(master, "handed-on") for _ in range(2))
        quitter.listen(prefetch=30)
        quitter.ack(quitter.receive(10)[3:6])
        stayer.listen(prefetch=5)
        quitter.hang_up()

        for _ in range(3):
            stayer.consume(5)
        for rival in rivals:
            rival.ack(rival.receive(8)[::-2])
        deliveries = batch.receive(40)
        batch.ack([deliveries[0], deliveries[9], deliveries[29]])
        deliveries = picky.receive(60)
        picky.ack([deliveries[-1], *cluster.chance.sample(deliveries[1:-1], 30)])
        cluster.fail_over(master)

    traffic.drain().assert_holds(no_loss, no_duplicates)


@requirement("MSG-12", only_on=["shared-file"])
def test_vanishing_consumers_hand_back_the_rest(cluster: Cluster, traffic: Traffic) -> None:
    """Each hangs up with acks in flight, so a receipt meets a reset. A later failover would hide the harm."""
    master = cluster.fail_over(cluster.await_master())
    for _ in range(150):
        client = traffic.client(master)
        client.send(5)
        client.ack(client.receive(5)[: cluster.chance.randint(1, 3)], wait=False)
        client.hang_up()

    traffic.drain().assert_holds(no_loss, no_duplicates)


@requirement("MSG-14")
def test_subscribers_go_on_from_their_own_places(cluster: Cluster, traffic: Traffic) -> None:
    """Of one topic's subscribers, some are away and some connected, and each has consumed another part."""
    traffic.needs(Feature.DURABLE_SUBSCRIPTIONS)
    old = cluster.await_master()
    away, behind, level = (traffic.subscriber(old, "news", names=["namesake"]) for _ in range(3))
    both = traffic.subscriber(old, "news", "sport")
    away.hang_up()
    publisher = traffic.client(old)
    publisher.publish("news", 20, ordered=True)
    late = traffic.subscriber(old, "news")
    publisher.publish("news", 20, ordered=True)
    publisher.publish("sport", 10, ordered=True)
    for subscriber, count in ((behind, 5), (both, 25), (late, 10), (level, 40)):
        subscriber.consume(count)

    new = cluster.fail_over(old)
    traffic.client(new).publish("news", 10, ordered=True)
    traffic.subscriber(new, "news").hang_up()
    for subscriber, count in ((behind, 38), (level, 5)):
        traffic.reconnect(subscriber, new)
        subscriber.consume(count)
    traffic.client(new).publish("news", 10, ordered=True)

    cluster.rejoin()
    traffic.client(cluster.fail_over(cluster.await_master())).publish("news", 5, ordered=True)
    traffic.drain().assert_holds(no_loss, no_duplicates, ordered, only_while_subscribed)


@requirement("MSG-14")
@pytest.mark.parametrize("depth", [30, 600], ids=["shallow", "deep"])
def test_subscriber_keeps_the_gaps_in_its_acks(cluster: Cluster, traffic: Traffic, depth: int) -> None:
    """What lies before a subscriber's last ack is still owed. Deep gaps span several pages of a store."""
    traffic.needs(Feature.DURABLE_SUBSCRIPTIONS)
    old = cluster.await_master()
    forwards, backwards = (traffic.subscriber(old, "news") for _ in range(2))
    traffic.client(old).publish("news", depth)
    forwards.ack(forwards.receive(depth)[1 : depth * 2 // 3 : depth // 15])
    backwards.ack(backwards.receive(depth)[:: -depth // 10])
    traffic.await_receipts(5)  # an ack that is confirmed too early is for MSG-19 to find

    cluster.fail_over(old)

    traffic.drain().assert_holds(no_loss, no_duplicates)


@requirement("MSG-14")
def test_ended_subscription_stays_ended(cluster: Cluster, traffic: Traffic) -> None:
    """Its backlog goes with it, and its neighbours' stays. One that begins anew under its name is kept."""
    traffic.needs(Feature.DURABLE_SUBSCRIPTIONS, Feature.UNSUBSCRIBING)
    old = cluster.await_master()
    _, gone, back, leaving = (traffic.subscriber(old, "news", names=["namesake"]) for _ in range(4))
    publisher = traffic.client(old)
    publisher.publish("news", 10)
    gone.consume(3)
    gone.unsubscribe()
    back.unsubscribe()
    publisher.publish("news", 10)
    traffic.reconnect(back, old)
    back.listen()
    publisher.publish("news", 10)

    new = cluster.fail_over(old)
    traffic.reconnect(leaving, new)
    leaving.unsubscribe()
    traffic.client(new).publish("news", 10)

    traffic.drain().assert_holds(only_while_subscribed, no_loss, no_duplicates)
