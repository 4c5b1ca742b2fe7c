"""The core alone, where a test decides when a write is stored and what time it is."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from onemaster.broker_ref.core.broker import Broker
from onemaster.broker_ref.core.effects import Close, Read, Transmit, Write
from onemaster.broker_ref.core.frames import FrameParser
from onemaster.broker_ref.core.recovery import Inheritance
from onemaster.broker_ref.core.session import Session
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.contract import Contents
from support.broker_client import frame
from support.broker_stores import apply_to, repeatable

QUEUE, TOPIC, DLQ = "/queue/a", "/topic/t", "/queue/ActiveMQ.DLQ"
DURABLE = {"activemq.subscriptionName": "news"}


class Bench:
    """A broker, its clock and its store."""

    def __init__(self, **settings):
        self.now = 1000
        self.broker = Broker(Settings(**settings), self, Inheritance(Contents(epoch=1), {}))
        self.entries, self.writes, self.held, self.peers = {}, [], False, []

    def earliest(self):
        return self.now

    def latest(self):
        return self.now + 5

    def peer(self, client_id=""):
        self.peers.append(Peer(self, len(self.peers)))
        self.peers[-1].say("CONNECT", {"accept-version": "1.2", "client-id": client_id})
        self.peers[-1].heard()
        return self.peers[-1]

    def advance(self, milliseconds):
        self.now += milliseconds
        self.broker.release_due()
        self.run()

    def release(self):
        self.held = False
        self.run()

    def run(self):
        while True:
            for effect in self.broker.take_effects():
                self._carry_out(effect)
            if self.writes and not self.held:
                apply_to(self.entries, self.writes.pop(0).operations)
                self.broker.stored(1)
            elif not self.broker.effects:
                return

    def stored_bodies(self):
        return [put.payload.partition(b"\n\n")[2] for put in self.entries.values()]

    def _carry_out(self, effect):
        if isinstance(effect, Transmit):
            self.peers[effect.connection].parser.feed(effect.data)
        elif isinstance(effect, Close):
            self.peers[effect.connection].closed = True
        elif isinstance(effect, Write):
            self.writes.append(effect)
        elif isinstance(effect, Read):
            effect.then({entry: self.entries[entry].payload for entry in effect.ids[:3]})


class Peer:
    def __init__(self, bench, number):
        self.bench, self.session, self.closed = bench, Session(bench.broker, number), False
        self.parser = FrameParser(10**7)
        self.parser.version = "1.2"

    def say(self, command, headers=None, body=b""):
        self.session.receive(frame(command, headers, body))
        self.bench.run()

    def send(self, *bodies, to=QUEUE, **headers):
        for body in bodies:
            self.say("SEND", {"destination": to, "persistent": "true", **headers}, body)

    def subscribe(self, destination=QUEUE, **headers):
        self.say("SUBSCRIBE", {"destination": destination, "id": "s", "ack": "client-individual", **headers})
        return self

    def settle(self, message, command="ACK", **headers):
        self.say(command, {"id": message.headers["ack"], **headers})

    def heard(self):
        return list(iter(self.parser.next_frame, None))

    def bodies(self):
        return [each.body for each in self.heard()]

    def vanish(self):
        self.session.end()
        self.bench.run()


@pytest.fixture
def bench():
    return Bench()


@pytest.mark.parametrize("command", ["SEND", "ACK", "NACK", "COMMIT", "SUBSCRIBE"])
def test_a_receipt_waits_for_the_store(bench, command):
    peer = bench.peer("me").subscribe()
    peer.send(b"1")
    peer.say("BEGIN", {"transaction": "t"})
    peer.send(b"2", transaction="t")
    ack = {"id": peer.heard()[0].headers["ack"]}
    headers = {
        "SEND": {"destination": "/queue/b", "persistent": "true"},
        "COMMIT": {"transaction": "t"},
        "SUBSCRIBE": {"destination": TOPIC, "id": "d", **DURABLE},
    }.get(command, ack)
    bench.held = True

    peer.say(command, {**headers, "receipt": "r"})
    assert peer.heard() == []

    bench.release()
    assert peer.heard()[-1].headers == {"receipt-id": "r"}


def test_disconnect_and_error_wait_behind_earlier_receipts(bench):
    polite, rude = bench.peer(), bench.peer()
    bench.held = True
    for peer, last in ((polite, "DISCONNECT"), (rude, "NONSENSE")):
        peer.send(b"1", receipt="first")
        peer.say(last, {"receipt": "last"})
    assert not polite.closed

    bench.release()

    assert [(each.command, each.headers["receipt-id"]) for each in polite.heard() + rude.heard()] == [
        ("RECEIPT", "first"),
        ("RECEIPT", "last"),
        ("RECEIPT", "first"),
        ("ERROR", "last"),
    ]
    assert [polite.closed, rude.closed] == [True, True]


def test_a_commit_is_one_write(bench):
    peer = bench.peer().subscribe()
    peer.send(b"old")
    peer.say("BEGIN", {"transaction": "t"})
    bench.held = True
    peer.settle(peer.heard()[0], transaction="t")
    peer.send(b"1", b"2", transaction="t")
    assert bench.writes == []

    peer.say("COMMIT", {"transaction": "t"})

    assert [len(write.operations) for write in bench.writes] == [3]


def test_abort_drops_sends_and_leaves_deliveries_unacknowledged(bench):
    peer = bench.peer().subscribe()
    peer.send(b"old")
    (message,) = peer.heard()
    peer.say("BEGIN", {"transaction": "t"})
    peer.settle(message, transaction="t")
    peer.send(b"new", transaction="t")

    peer.say("ABORT", {"transaction": "t"})
    assert bench.stored_bodies() == [b"old"]

    peer.settle(message)
    assert (bench.stored_bodies(), peer.heard()) == ([], [])


@pytest.mark.parametrize(("mode", "left"), [("client", [b"3"]), ("client-individual", [b"1", b"3"])])
def test_what_an_ack_covers(bench, mode, left):
    peer = bench.peer().subscribe(ack=mode)
    peer.send(b"1", b"2", b"3")

    peer.settle(peer.heard()[1])

    assert bench.stored_bodies() == left


def test_auto_needs_no_ack(bench):
    peer = bench.peer().subscribe(ack="auto")
    peer.send(b"1")

    assert (peer.bodies(), bench.stored_bodies()) == ([b"1"], [])


def test_prefetch_bounds_what_is_unacknowledged(bench):
    peer = bench.peer().subscribe(**{"activemq.prefetchSize": 2})
    peer.send(b"1", b"2", b"3", b"4")
    first, _ = peer.heard()

    peer.settle(first)

    assert peer.bodies() == [b"3"]


def test_unacknowledged_bytes_are_bounded_too():
    peer = Bench(max_pending_size=2000).peer().subscribe()

    peer.send(*[b"x" * 1000] * 5)

    assert len(peer.heard()) == 2


@pytest.mark.parametrize("persistent", ["true", "false"])
def test_consumers_take_turns_and_what_they_leave_returns_in_order(bench, persistent):
    first, second = bench.peer().subscribe(), bench.peer().subscribe()
    first.send(b"1", b"2", b"3", b"4", persistent=persistent)
    assert (first.bodies(), second.bodies()) == ([b"1", b"3"], [b"2", b"4"])
    second.session.set_writable(False)
    first.vanish()
    second.vanish()
    third = bench.peer()
    third.send(b"5")

    heard = third.subscribe().heard()

    assert [each.body for each in heard] == [b"1", b"2", b"3", b"4", b"5"]
    assert ["redelivered" in each.headers for each in heard] == [True] * 4 + [False]


def test_a_nack_is_redelivered_as_often_as_allowed_and_then_dead_lettered():
    bench = Bench(maximum_redeliveries=1)
    peer = bench.peer().subscribe()
    peer.send(b"poison", mine="kept")
    peer.settle(peer.heard()[0], "NACK")
    peer.settle(peer.heard()[0], "NACK")

    (dead,) = bench.peer().subscribe(DLQ).heard()

    assert peer.heard() == []
    assert {"mine": "kept", "destination": DLQ, "original-destination": QUEUE}.items() <= dead.headers.items()
    assert [put.mailbox for put in bench.entries.values()] == [DLQ]


def test_an_expired_message_goes_to_the_dead_letter_queue(bench):
    peer = bench.peer()
    peer.send(b"stale", expires=1500)
    peer.send(b"fresh", expires=2500)
    peer.send(b"for ever", expires=0)
    bench.advance(1000)

    assert peer.subscribe().bodies() == [b"fresh", b"for ever"]
    assert bench.peer().subscribe(DLQ).bodies() == [b"stale"]


def test_scheduled_messages_come_once_in_order_and_only_when_surely_due(bench):
    peer = bench.peer().subscribe(ack="auto")
    for delay in (500, 400, 300, 200, 100):
        peer.send(b"%d" % delay, AMQ_SCHEDULED_DELAY=delay)

    bench.advance(104)
    assert peer.bodies() == []
    bench.advance(1000)
    assert peer.bodies() == [b"100", b"200", b"300", b"400", b"500"]
    assert bench.entries == {}


def test_a_topic_reaches_those_present_and_durable_subscribers(bench):
    bench.peer("me").subscribe(TOPIC, **DURABLE).vanish()
    present = bench.peer().subscribe(TOPIC)

    present.send(b"1", to=TOPIC)

    assert present.bodies() == [b"1"]
    assert bench.peer().subscribe(TOPIC).bodies() == []
    assert bench.peer("me").subscribe(TOPIC, **DURABLE).bodies() == [b"1"]


def test_deleting_a_durable_subscription_leaves_nothing_stored(bench):
    peer = bench.peer("me").subscribe(TOPIC, **DURABLE, **{"activemq.prefetchSize": 1})
    peer.send(b"delivered", b"waiting", to=TOPIC)
    bench.held = True
    peer.send(b"being written", to=TOPIC)

    peer.say("UNSUBSCRIBE", {"id": "s", **DURABLE})
    bench.release()

    assert bench.entries == {}


def test_a_new_connection_takes_over_a_client_id(bench):
    old = bench.peer("me").subscribe(TOPIC, **DURABLE)
    old.send(b"1", to=TOPIC)

    new = bench.peer("me").subscribe(TOPIC, **DURABLE)

    assert (old.closed, new.bodies()) == (True, [b"1"])


def test_messages_that_are_not_persistent_go_to_the_store_only_above_the_memory_limit():
    bench = Bench(memory_limit=3000)
    peer = bench.peer()
    bodies = [b"%d" % number * 1000 for number in range(4)]

    for _ in range(2):  # the second time shows that consuming frees the memory
        peer.send(*bodies, persistent="false")
        assert bench.stored_bodies() == bodies[2:]
        consumer = bench.peer().subscribe(ack="auto")
        assert consumer.bodies() == bodies
        consumer.vanish()


def test_open_transactions_are_bounded():
    peer = Bench(max_transaction_size=2000).peer()
    peer.say("BEGIN", {"transaction": "t"})

    peer.send(b"x" * 1000, b"x" * 1000, transaction="t")

    assert "maxTransactionSize" in peer.heard()[0].headers["message"]


COMMANDS = (
    ["SEND"] * 3
    + ["SUBSCRIBE", "ACK"] * 2
    + ["UNSUBSCRIBE", "NACK", "BEGIN", "COMMIT", "ABORT", "DISCONNECT"]
)
OPTIONS = [
    {"transaction": "t"},
    {"destination": TOPIC},
    {"destination": TOPIC, **DURABLE},
    {"persistent": "false"},
    {"ack": "client"},
    {"ack": "auto"},
    {"id": "other"},
    {"expires": 1},
    {"AMQ_SCHEDULED_DELAY": 10},
    {"activemq.prefetchSize": 1},
]
requests = st.tuples(
    st.integers(0, 1),
    st.sampled_from(COMMANDS),
    st.lists(st.sampled_from(OPTIONS), max_size=2),
    st.booleans(),
)


@repeatable(300)
@given(st.lists(requests, min_size=15, max_size=50), st.integers(0, 1))
def test_after_any_requests_all_that_is_stored_can_be_consumed(requests, redeliveries):
    bench = Bench(maximum_redeliveries=redeliveries)
    peers, inboxes, numbers = [bench.peer("0"), bench.peer("1")], [[], []], count()
    for who, command, options, bench.held in requests:
        if peers[who].session.ended:
            peers[who], inboxes[who] = bench.peer(str(who)), []
        inboxes[who] += [each.headers["ack"] for each in peers[who].heard() if "ack" in each.headers]
        headers = {"destination": QUEUE, "id": "s", "ack": "client-individual", "persistent": "true"}
        if command in ("BEGIN", "COMMIT", "ABORT"):
            headers["transaction"] = "t"
        for option in options:
            headers |= option
        if command in ("ACK", "NACK") and inboxes[who]:
            headers["id"] = inboxes[who].pop()
        peers[who].say(command, headers, b"%d" % next(numbers))
    bench.release()
    bench.advance(100)

    for client_id in "01":
        bench.peer(client_id).say("UNSUBSCRIBE", {"id": "s", **DURABLE})
    heard = [each for queue in (QUEUE, DLQ) for each in bench.peer().subscribe(queue, ack="auto").heard()]

    assert len({each.headers["message-id"] for each in heard}) == len(heard)
    assert (bench.entries, bench.broker.unwritten_bytes) == ({}, 0)
