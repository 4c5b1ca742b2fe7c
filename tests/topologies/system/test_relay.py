import socket
import threading
import time
from contextlib import ExitStack

import pytest

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.ports import Address, accepts_connections
from onemaster.topologies.contracts.runtime import Direction, LinkFault
from onemaster.topologies.system.relay import Relay
from support.stream_ends import MOMENT, PATIENCE, heard, passes


class Link:
    """A relay, with both ends of one connection through it."""

    def __init__(self, stack):
        self.stack = stack
        self.server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.server.settimeout(PATIENCE)
        self.relay = Relay("the link", Address(*self.server.getsockname()))
        stack.callback(self.relay.close)
        self.near = stack.enter_context(socket.create_connection(self.relay.address, PATIENCE))
        self.far = stack.enter_context(self.server.accept()[0])
        assert passes(self.near, self.far)
        assert passes(self.far, self.near)


@pytest.fixture
def link():
    with ExitStack() as stack:
        yield Link(stack)


def test_a_close_passes_after_what_was_sent(link):
    link.near.sendall(b"bye")
    link.near.close()
    assert [heard(link.far), heard(link.far)] == [b"bye", b""]


def test_a_trickle_passes_everything_in_order_and_in_pieces(link):
    payload = bytes(range(200))
    link.relay.trickle(200)
    link.near.sendall(payload)
    link.near.close()
    pieces = list(iter(lambda: heard(link.far), b""))
    assert b"".join(pieces) == payload
    assert len(pieces) > 1


def test_a_cut_resets_and_refuses_until_it_heals(link):
    link.relay.impair(LinkFault.CUT)
    assert [heard(link.near), heard(link.far)] == ["reset", "reset"]
    assert not accepts_connections(link.relay.address)
    link.relay.heal()
    assert accepts_connections(link.relay.address)


def test_a_blackhole_swallows_bytes_and_closes_for_good(link):
    link.relay.impair(LinkFault.BLACKHOLE)
    link.near.sendall(b"lost")
    link.near.close()
    assert heard(link.far, MOMENT) is None
    link.relay.heal()
    assert heard(link.far) == "reset"


def test_a_connection_that_was_idle_in_a_blackhole_goes_on(link):
    link.relay.impair(LinkFault.BLACKHOLE)
    link.relay.heal()
    assert passes(link.near, link.far)


def test_a_stall_holds_everything_and_then_passes_it_in_order(link):
    payload = bytes(range(256)) * 50_000  # more than the relay will hold, so the sender must be slowed
    link.relay.impair(LinkFault.STALL)
    sender = threading.Thread(target=lambda: (link.near.sendall(payload), link.near.close()))
    sender.start()
    assert heard(link.far, MOMENT) is None
    link.relay.heal()
    assert b"".join(iter(lambda: heard(link.far), b"")) == payload
    sender.join()


@pytest.mark.parametrize("fault", LinkFault)
@pytest.mark.parametrize("direction", [Direction.OUTBOUND, Direction.INBOUND])
def test_a_one_way_fault_leaves_the_other_way_open(link, fault, direction):
    source, sink = (link.near, link.far) if direction is Direction.OUTBOUND else (link.far, link.near)
    link.relay.impair(fault, direction)
    assert passes(sink, source)
    source.sendall(b"x")
    assert heard(sink, PATIENCE if fault is LinkFault.CUT else MOMENT) == (
        "reset" if fault is LinkFault.CUT else None
    )


def test_a_delay_holds_each_direction(link):
    link.relay.delay(0.1)
    began = time.monotonic()
    assert passes(link.near, link.far)
    assert passes(link.far, link.near)
    assert time.monotonic() - began >= 0.19


def test_a_marked_reply_is_dropped_even_when_it_comes_in_pieces(link):
    dropped = link.relay.drop_reply(b"receipt-7")
    link.far.sendall(b"receipt-6 rece")
    assert heard(link.near) == b"receipt-6 rece"
    assert not dropped()
    link.far.sendall(b"ipt-7")
    assert heard(link.near, MOMENT) is None
    link.relay.heal()
    assert dropped()


def test_replies_are_lost_after_an_allowance(link):
    link.relay.lose_replies_after(3)
    link.far.sendall(b"abcdef")
    assert [heard(link.near), heard(link.near, MOMENT)] == [b"abc", None]


def test_a_fault_on_a_link_that_no_one_uses_is_an_error(link):
    unused = Relay("the idle link", link.relay.address)
    link.stack.callback(unused.close)
    with pytest.raises(HarnessError, match="never carried"):
        unused.impair(LinkFault.STALL)
    unused.delay(1)
    with pytest.raises(HarnessError, match="nothing tried"):
        unused.heal()
