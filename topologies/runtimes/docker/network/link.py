"""A link through the switchboard. nftables partitions it, and Toxiproxy shapes it."""

import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from onemaster.core.errors import FaultNotFelt, HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import Address, accepts_connections
from onemaster.topologies.contracts.runtime import Direction, LinkFault
from onemaster.topologies.runtimes.docker.network import toxiproxy_api as toxics
from onemaster.topologies.runtimes.docker.network.packet_filter import PacketFilter, Readings
from onemaster.topologies.runtimes.docker.network.testbed import Testbed

_PATIENCE_SECONDS = 30.0


@dataclass
class _State:
    """Since the last heal."""

    fault: LinkFault | None = None
    since: float = 0.0
    felt_at_once: bool = False
    filtered: bool = False
    probe: Address | None = None
    """The connection by which the fault was verified."""
    poisoned: tuple[str, int] | None = None
    """The toxic, and how many packets with data had passed before it."""


class PacketLink:
    def __init__(self, testbed: Testbed, name: str, upstream: Address) -> None:
        self._testbed = testbed
        self._board = testbed.switchboard
        self._name = name
        self._port = testbed.new_port()
        self.address = Address(self._board.container.address, self._port)
        self._filter = PacketFilter(self._board.console, self._port)
        self._board.toxiproxy.add_proxy(self.address, upstream)
        self._state = _State()

    @property
    def replies(self) -> int:
        return self._filter.read().replies

    def impair(self, fault: LinkFault, direction: Direction = Direction.BOTH) -> None:
        if not self.replies:
            raise HarnessError(f"{self._name} has never carried a reply, so a {fault} would break nothing")
        # A silent connection is cut off even if it says nothing. Asked first, so as not to prolong the fault.
        felt = fault is LinkFault.CUT or bool(self._board.peers(self._port))
        self._state = replace(
            self._state, fault=fault, filtered=True, felt_at_once=felt, since=time.monotonic()
        )
        self._filter.impair(fault, direction)
        if fault is LinkFault.CUT and direction is Direction.BOTH:
            self._board.reset(self._port, self._board.peers(self._port))
        self._verify_obstructed(fault)

    def delay(self, seconds: float) -> None:
        self._poison(toxics.latency(seconds))

    def throttle(self, bytes_per_second: int) -> None:
        self._poison(toxics.bandwidth(bytes_per_second))

    def slice(self, size: int) -> None:
        self._poison(toxics.slicer(size))

    def reset_on_use(self) -> None:
        self._poison(toxics.reset_peer(), Direction.OUTBOUND)

    def drop_reply(self, marker: bytes) -> Callable[[], bool]:
        raise HarnessError(f"{self._name} cannot pick out a reply: in containers, only a client link can")

    def lose_replies_after(self, size: int) -> Callable[[], bool]:
        """Whole packets are counted, headers included, so somewhat fewer bytes may pass."""
        self._state.filtered = True
        self._filter.lose_replies_after(size)
        return lambda: bool(self._filter.read().broken)

    def heal(self) -> None:
        if self._state.filtered:
            self._filter.refuse_the_broken()  # first, because the fault lasts until this
        readings = self._filter.read()
        unfelt = self._unfelt_fault(readings)
        if self._state.filtered:
            self._mend_connections(readings)
        if self._state.poisoned:
            self._board.toxiproxy.remove_toxics(self._port)
        self._state = _State()
        self._verify_open()
        if unfelt:
            raise FaultNotFelt(f"nothing tried to use {self._name} during its {unfelt}")

    def lead_to(self, upstream: Address) -> None:
        self._filter.impair(LinkFault.CUT, Direction.BOTH)
        self._board.reset(self._port, self._board.peers(self._port))
        self._board.toxiproxy.remove_proxy(self._port)
        self._board.toxiproxy.add_proxy(self.address, upstream)
        self._filter.clear()
        self._state = _State()
        self._verify_open()

    def close(self) -> None:
        self._board.toxiproxy.remove_proxy(self._port)
        self._filter.remove()

    def _poison(self, toxic: toxics.Toxic, direction: Direction = Direction.BOTH) -> None:
        before = self._filter.read()
        self._state.poisoned = toxic.type, before.requests + before.replies
        self._board.toxiproxy.add_toxic(self._port, toxic, direction)

    def _unfelt_fault(self, readings: Readings) -> str | None:
        state = self._state
        if state.fault:
            return None if state.felt_at_once or readings.met - {state.probe} else state.fault
        if state.poisoned:
            name, before = state.poisoned
            return None if readings.requests + readings.replies > before else name
        return None

    def _mend_connections(self, readings: Readings) -> None:
        # A stream with a hole in it can never go on, and TCP would fill the hole.
        self._board.reset(self._port, readings.broken)
        self._filter.clear()
        if self._state.fault is LinkFault.STALL:
            self._await_retransmissions(readings.met - readings.broken - {self._state.probe})

    def _await_retransmissions(self, peers: set[Address]) -> None:
        """TCP doubles its wait after each loss. Until it has tried again, the stall is not over."""

        def backing_off() -> list[str]:
            return [
                f"{each.near} to {each.far}"
                for each in self._testbed.connections({each.host for each in (self.address, *peers)})
                if each.backing_off
                and self.address in (each.near, each.far)
                and peers & {each.near, each.far}
            ]

        seconds = time.monotonic() - self._state.since + _PATIENCE_SECONDS
        wait_for(f"{self._name} to flow again", lambda: not backing_off(), seconds, backing_off, every=0.05)

    def _verify_obstructed(self, fault: LinkFault) -> None:
        """Dial it, and see that very connection run into the rules."""
        with socket.socket() as probe:
            probe.setblocking(False)
            probe.connect_ex(self.address)
            self._state.probe = me = Address(self._testbed.gateway, probe.getsockname()[1])
            what = f"the {fault} of {self._name} to stop a packet"
            wait_for(what, lambda: me in self._filter.read().met, _PATIENCE_SECONDS)

    def _verify_open(self) -> None:
        if not accepts_connections(self.address, _PATIENCE_SECONDS):
            raise HarnessError(f"{self._name} did not heal: it takes no connection")
