"""One node and its clients, over real sockets: good ones, wrong ones and slow ones."""

import contextlib
import queue
import socket
import struct
from pathlib import Path

import pytest
import stomp

from support.broker_client import PATIENCE, frame
from support.broker_nodes import Nodes

MIB = 1024 * 1024


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clients")
    with contextlib.closing(Nodes(folder)) as start:
        yield start(dataDirectory=folder / "data", maxFrameSize=MIB).await_serving()


class Inbox(stomp.ConnectionListener):
    def __init__(self):
        self._frames = queue.SimpleQueue()
        self.on_message = self.on_receipt = self.on_error = self._frames.put

    def take(self):
        return self._frames.get(timeout=PATIENCE)


@pytest.mark.parametrize("connection_type", [stomp.Connection10, stomp.Connection11, stomp.Connection12])
def test_stomp_py_sends_receives_and_acknowledges_in_a_transaction(node, connection_type):
    destination, body = f"/queue/{connection_type.__name__}", bytes(range(256))
    connection, inbox = connection_type([node.address], auto_decode=False), Inbox()
    connection.set_listener("inbox", inbox)
    connection.connect(wait=True)
    connection.subscribe(destination, id="1", ack="client")
    connection.send(destination, body, headers={"persistent": "true", "note": "at 12:00 é"})

    message = inbox.take()
    transaction = connection.begin()
    ack_arguments = (
        [message.headers["message-id"], "1"] if connection.version == "1.1" else [message.headers["ack"]]
    )
    connection.ack(*ack_arguments, transaction=transaction)
    connection.commit(transaction, receipt="committed")

    assert (message.body, message.headers["note"]) == (body, "at 12:00 é")
    assert inbox.take().headers == {"receipt-id": "committed"}
    connection.disconnect()
    assert node.client().drain(destination) == []


@pytest.mark.parametrize(
    ("version", "seen"), [("1.0", "a:b\\c\\nd"), ("1.1", r"a\cb\\c\nd"), ("1.2", r"a\cb\\c\nd")]
)
def test_headers_are_escaped_for_the_receivers_version(node, version, seen):
    node.client().send(f"/queue/escapes{version}", b"", {"note": r"a\cb\\c\nd"})
    client = node.client(headers={"accept-version": version})

    client.subscribe(f"/queue/escapes{version}")

    assert (client.greeting.headers["version"], client.message().headers["note"]) == (version, seen)


SEND = {"destination": "/queue/never"}
MISTAKES = {
    "expected one of SEND": b"HELLO\n\n\0",
    "is not name": b"SEND\nnonsense\n\n\0",
    "not UTF-8": b"SEND\na:\xff\n\n\0",
    "undefined escape": b"SEND\na:\\t\n\n\0",
    "NUL before the blank line": b"DISCONNECT\n\0",
    "no NUL after the 1 bytes": b"SEND\ndestination:/queue/never\ncontent-length:1\n\nabc\0",
    "content-length must be": b"SEND\ncontent-length:-1\n\n\0",
    "over maxFrameSize": frame("SEND", SEND, b"x" * 3 * MIB),
    "the frame is over": b"SEND\ndestination:/queue/never\n\n" + b"x" * 3 * MIB,
    "headers are over the limit": b"SEND\n" + b"a:b\n" * 20_000,
    "needs the header destination": frame("SEND"),
    "/queue/NAME or /topic/NAME": frame("SEND", {"destination": "never"}),
    "at most 255 bytes": frame("SEND", {"destination": "/queue/" + "é" * 125}),
    "expires must be": frame("SEND", {**SEND, "expires": "soon"}),
    "AMQ_SCHEDULED_CRON is not supported": frame("SEND", {**SEND, "AMQ_SCHEDULED_CRON": "* * * * *"}),
    "no open transaction": frame("SEND", {**SEND, "transaction": "t"}),
    "already open": frame("BEGIN", {"transaction": "t"}) * 2,
    "no delivery with the id": frame("ACK", {"id": "1"}),
    "ack must be one of": frame("SUBSCRIBE", {**SEND, "id": 1, "ack": "never"}),
    "is in use": frame("SUBSCRIBE", {**SEND, "id": 1}) * 2,
    "selectors are not supported": frame("SUBSCRIBE", {**SEND, "id": 1, "selector": "a = 1"}),
    "needs a client-id": frame(
        "SUBSCRIBE", {"destination": "/topic/t", "id": 1, "activemq.subscriptionName": "n"}
    ),
    "there is no subscription": frame("UNSUBSCRIBE", {"id": 1}),
}


@pytest.mark.parametrize("complaint", MISTAKES)
def test_a_mistake_gets_an_error_and_costs_only_that_connection(node, complaint):
    bystander, culprit = node.client(), node.client()

    culprit.write(MISTAKES[complaint] + frame("SEND", SEND))

    error = culprit.read()
    assert (error.command, culprit.read()) == ("ERROR", None)
    assert complaint in error.body.decode()
    assert bystander.drain("/queue/never") == []


@pytest.mark.parametrize(
    ("first_frame", "complaint"),
    [
        (frame("SEND", SEND), b"must be CONNECT"),
        (frame("CONNECT", {"accept-version": "2.0"}), b"1.0, 1.1, 1.2"),
        (frame("CONNECT", {"accept-version": "1.2", "heart-beat": "often"}), b"heart-beat must be"),
    ],
)
def test_a_bad_opening_is_refused(node, first_frame, complaint):
    client = node.client(connect=False)

    client.write(first_frame)

    assert complaint in client.read().body


def test_heart_beats_are_sent(node):
    client = node.client(connect=False)
    client.write(frame("CONNECT", {"accept-version": "1.2", "heart-beat": "0,100"}))

    received = b""
    while not received.endswith(b"\n\n\n"):
        received += client.socket.recv(1000)

    assert b"heart-beat:100,0\n" in received


def test_a_client_that_misses_its_heart_beats_is_dropped(node):
    client = node.client(headers={"heart-beat": "100,0"})

    assert b"no heart-beat" in client.read().body


def test_a_client_that_closes_its_own_half_still_gets_its_receipt(node):
    client = node.client()
    client.write(frame("SEND", {"destination": "/queue/half", "persistent": "true", "receipt": "r"}))

    client.socket.shutdown(socket.SHUT_WR)

    assert (client.read().command, client.read()) == ("RECEIPT", None)


def test_clients_that_reset_mid_conversation_do_no_harm(node):
    producer = node.client()
    bodies = [b"%d" % number * 50_000 for number in range(10)]
    for body in bodies:
        producer.send("/queue/resets", body)

    for last_words in (b"", b"NONSENSE\n\n\0", frame("DISCONNECT", {"receipt": 1})) * 30:
        client = node.client()
        client.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        client.write(
            frame("SUBSCRIBE", {"destination": "/queue/resets", "id": 1, "ack": "client"}) + last_words
        )
        client.close()

    producer.subscribe("/queue/resets", {"ack": "auto"})
    assert sorted(producer.message().body for _ in bodies) == bodies


def test_a_login_is_required_once_it_is_set(start, tmp_path):
    node = start(dataDirectory=tmp_path, clientLogin="me", clientPasscode="sésame").await_serving()
    logins = [{}, {"login": "me", "passcode": "guess"}, {"login": "me", "passcode": "sésame"}]

    assert [node.client(headers=login).greeting.command for login in logins] == [
        "ERROR",
        "ERROR",
        "CONNECTED",
    ]


def test_connections_are_bounded(start, tmp_path):
    node = start(dataDirectory=tmp_path, maximumConnections=2).await_serving()

    assert [node.client().greeting.command for _ in range(3)] == ["CONNECTED", "CONNECTED", "ERROR"]


def peak_memory(node):
    return int(Path(f"/proc/{node.process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


@pytest.mark.parametrize(
    ("destination", "persistent"), [("/queue/a", "true"), ("/queue/a", "false"), ("/topic/t", "false")]
)
def test_a_consumer_that_never_reads_cannot_exhaust_memory(start, tmp_path, destination, persistent):
    node = start(dataDirectory=tmp_path, memoryLimit=4 * MIB, maxPendingSize=4 * MIB).await_serving()
    consumer, producer = node.client(), node.client()
    consumer.subscribe(destination, {"ack": "auto"})
    before, offered = peak_memory(node), 160 * MIB
    send = frame("SEND", {"destination": destination, "persistent": persistent}, b"x" * (MIB // 4))

    for _ in range(offered // (MIB // 4)):
        producer.write(send)
    producer.send(destination, b"last")

    assert peak_memory(node) - before < offered / 3
    received = 0
    while (reply := consumer.read()).command == "MESSAGE" and reply.body != b"last":
        received += len(reply.body)
    if destination.startswith("/queue/"):
        assert received == offered
    else:
        assert b"too slow" in reply.body


@pytest.mark.parametrize("kind", ["queue", "topic"])
def test_nor_can_a_consumer_that_stalls_on_many_destinations(start, tmp_path, kind):
    node = start(dataDirectory=tmp_path, maxPendingSize=4 * MIB).await_serving()
    consumer, producer = node.client(), node.client()
    destinations = [f"/{kind}/{number}" for number in range(200)]
    for destination in destinations:
        consumer.subscribe(destination)
    before = peak_memory(node)

    for destination in destinations:
        producer.send(destination, b"x" * (MIB - 1000))

    assert peak_memory(node) - before < len(destinations) * MIB / 2
