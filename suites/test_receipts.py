"""MSG: a receipt comes after the store write, for every sort of request."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial

from onemaster.fixtures.scenario import (
    Client,
    Cluster,
    Delivery,
    Feature,
    Node,
    Shape,
    Traffic,
    Trait,
    Volume,
    layout,
    requirement,
)
from onemaster.reports.checks import no_duplicates, no_loss


def prepare_requests(traffic: Traffic, master: Node, hurry: ExitStack) -> list[Callable[[], object]]:
    """One of each sort, on a connection of its own so that none waits behind another."""

    def holding(count: int, *, cumulative: bool = False) -> tuple[Client, list[Delivery]]:
        client = traffic.client(master)
        client.listen(cumulative=cumulative)
        client.send(count)
        return hurried(client), client.receive(count)

    def hurried(client: Client) -> Client:
        hurry.enter_context(client.without_waiting())
        return client

    client, deliveries = holding(2)
    requests: list[Callable[[], object]] = [
        partial(client.ack, deliveries),
        partial(hurried(traffic.client(master)).send, 2),
    ]
    if traffic.offers(Feature.CUMULATIVE_ACKS):
        client, deliveries = holding(3, cumulative=True)
        requests.append(partial(client.ack, deliveries[-1:]))
    if traffic.offers(Feature.REJECTION):
        client, deliveries = holding(1)
        requests.append(partial(client.reject, deliveries))
    if traffic.offers(Feature.TRANSACTIONS):
        for sends, acks in [(2, 0), *([(0, 2), (2, 2)] if traffic.offers(Feature.TRANSACTED_ACKS) else [])]:
            requests.append(traffic.client(master).open_transaction(sends=sends, acks=acks).begin_commit)
    if traffic.offers(Feature.SCHEDULING):
        requests.append(partial(hurried(traffic.client(master)).schedule, 2, 0.5))
    if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS):
        reader, quitter = (traffic.subscriber(master, "news") for _ in range(2))
        reader.publish("news", 2)
        deliveries = reader.receive(2)
        requests.append(partial(hurried(reader).ack, deliveries))
        requests.append(partial(hurried(traffic.client(master)).publish, "news", 2))
        requests.append(hurried(traffic.subscriber(master, "news", listening=False)).listen)
        if traffic.offers(Feature.UNSUBSCRIBING):
            requests.append(hurried(quitter).unsubscribe)
    return requests


def kill_amid_requests(
    cluster: Cluster, traffic: Traffic, old: Node, writes_held: AbstractContextManager[None]
) -> None:
    with ExitStack() as hurry:
        requests = prepare_requests(traffic, old, hurry)
        with writes_held:
            for request in requests:
                request()
            cluster.watch(0.25 * cluster.timings.scale)
            old.kill()

    new = cluster.await_master(other_than=old)
    if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS):
        traffic.client(new).publish("news", 2)


@requirement("MSG-19")
def test_no_request_is_confirmed_before_it_is_stored(cluster: Cluster, traffic: Traffic) -> None:
    """One of each sort is made while writes cannot reach the store, and then the master dies."""
    old = cluster.await_master()

    kill_amid_requests(cluster, traffic, old, cluster.writes_held(old))

    traffic.drain().assert_holds(no_loss, no_duplicates)


@requirement("MSG-19", needs={Trait.LOCAL_FOLDER})
@layout(volume=Volume.BREAKABLE)
def test_no_request_is_confirmed_while_the_disk_hangs(cluster: Cluster, traffic: Traffic) -> None:
    """A folder keeps all that a killed master wrote, so its writes are held behind a stuck sync."""
    kill_amid_requests(cluster, traffic, cluster.await_master(), cluster.disk.hanging())

    traffic.drain().assert_holds(no_loss, no_duplicates)


@requirement("MSG-19")
def test_burst_is_confirmed_only_as_far_as_it_is_stored(cluster: Cluster, traffic: Traffic) -> None:
    """More is sent than one write takes, and the master dies as its first receipts come."""
    old = cluster.await_master()
    client = traffic.client(old)

    with cluster.writes_slowed(old, 0.05 * cluster.timings.scale):
        with client.without_waiting():
            client.send(48, Shape(64 * 1024), ordered=True)
        client.await_receipts(2)
        old.kill()

    cluster.await_master(other_than=old)
    traffic.drain().assert_holds(no_loss, no_duplicates)
