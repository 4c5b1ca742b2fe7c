"""What every locker and store must do, with real processes."""

import random
import time

from support.broker_client import frame
from support.broker_nodes import eventually


def test_of_three_nodes_started_together_one_serves(start, shared_store):
    nodes = [start(**shared_store) for _ in range(3)]

    master = eventually(lambda: next((node for node in nodes if node.is_open()), None))
    slaves = [node.await_log("the lock is held") for node in nodes if node is not master]

    assert master.status() == {
        "brokerName": master.settings["brokerName"],
        "Slave": False,
        "state": "serving",
        "inSync": False,
    }
    assert [(slave.status()["Slave"], slave.is_open(), slave.stop()) for slave in slaves] == [
        (True, False, 0)
    ] * 2
    master.client().send("/queue/a", b"still serving")


def test_a_successor_has_all_that_was_confirmed_and_nothing_else(start, shared_store):
    old = start(**shared_store).await_serving()
    new = start(**shared_store)
    large = random.Random(1).randbytes(3 * 1024 * 1024)
    client = old.client(headers={"client-id": "it's me"})
    for body in (b"acked", b"delivered", b"acked in an open transaction", large, b"", b"last"):
        client.send("/queue/a'; DROP TABLE x; --é", body)
    client.send("/queue/b", b"not persistent", {"persistent": "false"})
    for name in ("news", "more news"):
        client.subscribe("/topic/t", {"activemq.subscriptionName": name})
        client.request("UNSUBSCRIBE", {"id": "/topic/t"})
    client.send("/topic/t", b"before")
    client.subscribe("/queue/a'; DROP TABLE x; --é")
    acked, _, acked_in_transaction = client.message(), client.message(), client.message()
    client.ack(acked)
    for name in ("open", "committed"):
        client.request("BEGIN", {"transaction": name})
        client.send("/queue/b", name.encode(), {"transaction": name})
    client.ack(acked_in_transaction, {"transaction": "open"})
    client.request("COMMIT", {"transaction": "committed"})

    old.process.kill()
    client = new.await_serving().client(headers={"client-id": "it's me"})
    client.send("/topic/t", b"after")

    expected = [b"delivered", b"acked in an open transaction", large, b"", b"last"]
    assert client.drain("/queue/a'; DROP TABLE x; --é") == expected
    assert client.drain("/queue/b") == [b"committed"]
    assert client.drain("/topic/t", {"activemq.subscriptionName": "more news"}) == [b"before", b"after"]


def test_a_scheduled_message_survives_and_is_not_early(start, shared_store):
    old = start(**shared_store).await_serving()
    new = start(**shared_store).await_log("the lock is held")
    sent_at = time.monotonic()
    old.client().send("/queue/a", b"later", {"AMQ_SCHEDULED_DELAY": 2500})
    old.process.kill()

    client = new.await_serving().client()
    client.subscribe("/queue/a")

    assert client.message().body == b"later"
    assert time.monotonic() - sent_at >= 2.5


def test_a_clean_stop_frees_the_lock_and_closes_clients(start, shared_store):
    settings = {**shared_store, "lockAcquireSleepInterval": 600_000}
    old = start(**settings).await_serving()
    client = old.client()
    client.send("/queue/a", b"kept")

    assert old.stop() == 0

    assert client.read() is None
    assert start(**settings).await_serving().client().drain("/queue/a") == [b"kept"]


def test_fail_if_locked_exits_instead_of_waiting(start, shared_store):
    start(**shared_store, failIfLocked=True).await_serving()

    second = start(**shared_store, failIfLocked=True)

    assert second.exit_code() == 1
    assert "failIfLocked" in second.process.last_words()


def test_pipelined_sends_are_confirmed_and_delivered_in_order(start, shared_store):
    client = start(**shared_store).await_serving().client()
    bodies = [b"%d" % number * 300 for number in range(3000)]
    headers = [{"destination": "/queue/a", "persistent": n % 3 > 0, "receipt": n} for n in range(len(bodies))]

    client.write(b"".join(map(frame, ["SEND"] * len(bodies), headers, bodies)))

    assert [client.read().headers["receipt-id"] for _ in bodies] == [str(n) for n in range(len(bodies))]
    assert client.drain("/queue/a") == bodies
