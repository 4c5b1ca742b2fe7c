"""Links through the real nftables and the real Toxiproxy, with both ends of a connection in this process."""

import socket
import threading
import time
from contextlib import ExitStack

import pytest

from onemaster.core.errors import FaultNotFelt, HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import Address, accepts_connections
from onemaster.topologies.contracts.runtime import Direction, LinkFault
from onemaster.topologies.runtimes.docker.network import toxiproxy_api as toxics
from onemaster.topologies.runtimes.docker.network.client_link import ClientLink
from onemaster.topologies.runtimes.docker.network.link import PacketLink
from support.stream_ends import MOMENT, PATIENCE, heard, passes

ENDED = (b"", "reset")  # Toxiproxy passes a reset on as a close
ONE_WAY = [Direction.OUTBOUND, Direction.INBOUND]


class Wired:
    def __init__(self, stack, testbed, kind=PacketLink):
        self.stack = stack
        self.server = stack.enter_context(socket.create_server((testbed.gateway, 0)))
        self.server.settimeout(PATIENCE)
        self.link = kind(testbed, "the link", Address(*self.server.getsockname()))
        stack.callback(self.link.close)
        self.near = stack.enter_context(socket.create_connection(self.link.address, PATIENCE))
        self.far = stack.enter_context(self.server.accept()[0])
        assert passes(self.near, self.far)
        assert passes(self.far, self.near)

    def ends(self, direction):
        return (self.near, self.far) if direction is Direction.OUTBOUND else (self.far, self.near)

    def round_trip(self):
        began = time.monotonic()
        assert passes(self.near, self.far)
        assert passes(self.far, self.near)
        return time.monotonic() - began


@pytest.fixture
def wired(testbed):
    with ExitStack() as stack:
        yield Wired(stack, testbed)


def pieces(end, size):
    got = []
    while sum(map(len, got)) < size:
        got.append(heard(end))
        assert got[-1] not in (None, *ENDED)
    return got


def test_a_cut_resets_and_refuses_until_it_heals(wired):
    wired.link.impair(LinkFault.CUT)
    assert heard(wired.near) == "reset"
    assert heard(wired.far) in ENDED
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(wired.link.address, PATIENCE)
    wired.link.heal()
    assert accepts_connections(wired.link.address)


@pytest.mark.parametrize("direction", ONE_WAY)
def test_what_a_blackhole_took_never_arrives(wired, direction):
    source, sink = wired.ends(direction)
    wired.link.impair(LinkFault.BLACKHOLE)
    source.sendall(b"lost")
    source.shutdown(socket.SHUT_WR)
    assert heard(sink, MOMENT) is None
    wired.link.heal()
    assert heard(sink) in ENDED


@pytest.mark.parametrize("fault", [LinkFault.BLACKHOLE, LinkFault.STALL])
def test_a_silent_partition_neither_accepts_nor_refuses(wired, fault):
    wired.link.impair(fault)
    with pytest.raises(TimeoutError):
        socket.create_connection(wired.link.address, MOMENT)


def test_a_connection_that_was_idle_in_a_blackhole_goes_on(wired):
    wired.link.impair(LinkFault.BLACKHOLE)
    wired.link.heal()
    assert passes(wired.near, wired.far)


@pytest.mark.parametrize("direction", ONE_WAY)
def test_a_stall_holds_everything_and_then_passes_it_in_order(wired, direction):
    source, sink = wired.ends(direction)
    payload = bytes(range(256)) * 50_000
    wired.link.impair(LinkFault.STALL)
    sender = threading.Thread(target=lambda: (source.sendall(payload), source.close()))
    sender.start()
    assert heard(sink, MOMENT) is None
    wired.link.heal()
    assert b"".join(iter(lambda: heard(sink), b"")) == payload
    sender.join()


@pytest.mark.parametrize("direction", ONE_WAY)
def test_a_stall_is_not_healed_while_tcp_still_waits_to_send_again(wired, testbed, direction):
    def backing_off():
        mine = {wired.link.address, Address(*wired.near.getsockname())}
        return [
            each
            for each in testbed.connections({each.host for each in mine})
            if each.backing_off and {each.near, each.far} == mine
        ]

    source, sink = wired.ends(direction)
    wired.link.impair(LinkFault.STALL)
    source.sendall(b"x")
    assert heard(sink, 1.6) is None
    assert backing_off()
    wired.link.heal()
    assert not backing_off()
    assert heard(sink) == b"x"


def test_a_reset_in_a_stall_arrives_at_the_heal(wired):
    wired.far.sendall(b"unread")
    wired.near.recv(1, socket.MSG_PEEK)
    wired.link.impair(LinkFault.STALL)
    wired.near.close()  # with data unread, a close is a reset
    assert heard(wired.far, MOMENT) is None
    wired.link.heal()
    assert heard(wired.far) in ENDED


@pytest.mark.parametrize("fault", LinkFault)
@pytest.mark.parametrize("direction", ONE_WAY)
def test_a_one_way_fault_leaves_the_other_way_open(wired, fault, direction):
    source, sink = wired.ends(direction)
    wired.link.impair(fault, direction)
    for _ in range(30):  # more than TCP sends with no acknowledgement
        assert passes(sink, source)
    source.sendall(b"x")
    assert heard(sink, MOMENT) is None
    if (fault, direction) == (LinkFault.CUT, Direction.OUTBOUND):
        assert heard(source) == "reset"
    wired.link.heal()
    assert heard(sink) in ([b"x"] if fault is LinkFault.STALL else ENDED)


def test_a_connection_that_lost_a_reply_to_a_cut_is_reset_when_it_speaks(wired):
    wired.link.impair(LinkFault.CUT, Direction.INBOUND)
    wired.far.sendall(b"x")

    def is_reset():
        try:
            wired.near.sendall(b"y")
        except ConnectionError:
            return True
        return heard(wired.near, MOMENT) == "reset"

    wait_for("a reset", is_reset, PATIENCE)


def test_a_fault_touches_no_other_link(wired, testbed):
    other = Wired(wired.stack, testbed)
    wired.link.impair(LinkFault.CUT)
    assert passes(other.near, other.far)


def test_a_partition_that_did_not_take_hold_is_an_error(wired, monkeypatch):
    monkeypatch.setattr(
        "onemaster.topologies.runtimes.docker.network.packet_filter._rules_for", lambda *_, **__: []
    )
    monkeypatch.setattr("onemaster.topologies.runtimes.docker.network.link._PATIENCE_SECONDS", MOMENT)
    with pytest.raises(HarnessError, match="to stop a packet"):
        wired.link.impair(LinkFault.BLACKHOLE)


def test_replies_are_lost_after_an_allowance(wired):
    choked = wired.link.lose_replies_after(1000)
    assert passes(wired.far, wired.near)
    assert not choked()
    wired.far.sendall(b"y" * 2000)
    assert heard(wired.near, MOMENT) is None
    assert passes(wired.near, wired.far)
    assert choked()
    wired.link.heal()
    assert heard(wired.near) == "reset"


def test_a_fault_that_nothing_met_is_an_error(wired, testbed):
    unused = PacketLink(testbed, "the idle link", wired.link.address)
    wired.stack.callback(unused.close)
    with pytest.raises(HarnessError, match="never carried"):
        unused.impair(LinkFault.STALL)
    unused.delay(1)
    with pytest.raises(FaultNotFelt):
        unused.heal()
    wired.link.impair(LinkFault.CUT)
    wired.link.heal()
    wired.link.impair(LinkFault.STALL)  # the connection that verifies it does not count
    with pytest.raises(FaultNotFelt):
        wired.link.heal()


def test_toxiproxy_adds_latency_in_each_direction_until_the_heal(wired, testbed):
    assert "2.11.0" in testbed.switchboard.container.execute("toxiproxy-server", "-version")
    wired.link.delay(0.5)
    assert wired.round_trip() >= 0.99
    wired.link.heal()
    assert min(wired.round_trip() for _ in range(20)) < 0.5


def test_toxiproxy_limits_bandwidth(wired):
    wired.link.throttle(20_000)
    began = time.monotonic()
    wired.far.sendall(b"x" * 20_000)
    pieces(wired.near, 20_000)
    assert time.monotonic() - began >= 0.8


def test_toxiproxy_slices_a_stream_and_keeps_it_whole(wired):
    payload = bytes(range(250)) * 4
    wired.link.slice(2)
    before = wired.link.replies
    wired.far.sendall(payload)
    assert b"".join(pieces(wired.near, len(payload))) == payload
    assert wired.link.replies - before > 10


def test_toxiproxy_resets_a_connection_that_speaks(wired):
    wired.link.reset_on_use()
    with socket.create_connection(wired.link.address, PATIENCE) as fresh:
        fresh.sendall(b"x")
        assert heard(fresh) == "reset"


def test_a_change_that_toxiproxy_refuses_or_alters_is_an_error(wired, testbed):
    toxiproxy, port = testbed.switchboard.toxiproxy, wired.link.address.port
    with pytest.raises(HarnessError, match="refused"):
        toxiproxy.add_toxic(port, toxics.Toxic("no-such-toxic", {}), Direction.BOTH)
    with pytest.raises(HarnessError, match="was asked for"):
        toxiproxy.add_toxic(port, toxics.Toxic("latency", {"misspelt": 1}), Direction.BOTH)
    with pytest.raises(HarnessError, match="refused"):  # HTTP 500, which the library takes for success
        toxiproxy.add_proxy(Address(wired.link.address.host, 8474), wired.link.address)


def test_the_users_http_proxy_is_not_asked_for_toxiproxy(testbed, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    monkeypatch.delenv("no_proxy", raising=False)
    assert testbed.switchboard.toxiproxy.answers()


def test_a_client_link_drops_a_marked_reply_and_is_partitioned_by_packets(testbed):
    with ExitStack() as stack:
        wired = Wired(stack, testbed, ClientLink)
        wired.link.impair(LinkFault.STALL)
        wired.near.sendall(b"x")
        assert heard(wired.far, MOMENT) is None
        wired.link.heal()
        assert heard(wired.far) == b"x"
        dropped = wired.link.drop_reply(b"receipt-7")
        wired.far.sendall(b"receipt-7")
        assert wait_for("the reply", dropped, PATIENCE)
        wired.link.heal()
        assert heard(wired.near) == "reset"
