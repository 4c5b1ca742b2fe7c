"""MSG: a message comes from the next master just as it went to the last."""

from onemaster.fixtures.scenario import SHAPES, Client, Cluster, Feature, Shape, Traffic, requirement
from onemaster.reports.checks import headers_intact, intact, keeps_role, no_loss, no_phantoms

# Some differ only where a careless store would take them for the same.
NAMES = ("größe", "grösse", "注文", "Orders", "ORDERS", "orders.eu", "a" * 150 + "1", "a" * 150 + "2")
# Not among SHAPES: ActiveMQ garbles it, which in the ordinary load would fail every scenario.
BEYOND_16_BITS = Shape(headers={"app-mood": "🙂"})
# A broker that escapes only when it sees the need may look for some of these and not for others.
# A lenient client misreads a raw backslash only before a letter such as n, and a raw CR only at the end.
LONE_ESCAPES = tuple(
    Shape(headers={"app-escape": value}) for value in ("a\\b", "a\\nb", "a\rb", "a\r", "a\nb", "a:b", "a:\nb")
)


@requirement("MSG-18")
def test_every_shape_survives(cluster: Cluster, traffic: Traffic) -> None:
    """Each goes to a queue, to two subscribers and through a transaction, under both masters."""
    traffic.needs(Feature.HEADERS)
    old = cluster.await_master()
    subscribers = 2 if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS) else 0
    for _ in range(subscribers):
        traffic.subscribe_and_leave(old, "news")
    client = traffic.client(old)
    client.send_shapes([*SHAPES, *LONE_ESCAPES])
    for shape in SHAPES if subscribers else ():
        client.publish("news", 1, shape)
    if traffic.offers(Feature.TRANSACTIONS):
        transaction = client.begin()
        transaction.send_shapes(SHAPES)
        transaction.commit()
    client.receive(len(SHAPES))

    traffic.client(cluster.fail_over(old)).send_shapes(SHAPES)

    traffic.drain().assert_holds(headers_intact, intact, no_loss)


@requirement("MSG-18")
def test_every_name_survives(cluster: Cluster, traffic: Traffic) -> None:
    """Queues, topics and subscriptions have names beyond ASCII, long ones, and ones that are nearly alike."""
    old = cluster.await_master()
    topics = NAMES if traffic.offers(Feature.DURABLE_SUBSCRIPTIONS) else ()
    if topics:
        traffic.subscriber(old, *(f"about.{name}" for name in topics), names=NAMES).close()

    def send_to_each_name(client: Client) -> None:
        for name in NAMES:
            client.send(2, queue=f"named.{name}")
        if traffic.offers(Feature.HEADERS):
            client.send(1, BEYOND_16_BITS)
        for name in topics:
            client.publish(f"about.{name}", 2)

    send_to_each_name(traffic.client(old))
    send_to_each_name(traffic.client(cluster.fail_over(old)))

    traffic.drain().assert_holds(no_loss, no_phantoms)


@requirement("MSG-20")
def test_requests_in_pieces_are_stored_whole(cluster: Cluster, traffic: Traffic) -> None:
    """On loopback a request arrives at once. Over a network it may be split anywhere, even in a letter."""
    old = cluster.await_master()
    traffic.await_receipts(20)
    client = traffic.slow_client(old, bytes_per_second=1000)

    with old.keeping_role(), cluster.going_on():
        client.send(1, Shape("Grüße, 世界".encode(), content_length=False))
        client.send(1, Shape(b"\n\n\0\r\n"))
    cluster.fail_over(old)

    traffic.drain().assert_holds(keeps_role, intact, no_loss, no_phantoms)
