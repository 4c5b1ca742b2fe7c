"""A TCP relay that stands in for a network link, so that the link can be broken without root."""

import asyncio
import functools
import socket
import threading
from collections.abc import Callable, Coroutine
from typing import Any

import uvloop

from onemaster.core.errors import FaultNotFelt, HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.ports import Address, ReservedPort, accepts_connections
from onemaster.topologies.contracts.runtime import Direction, LinkFault
from onemaster.topologies.system.relay_circuit import Circuit, LinkState

_PATIENCE_SECONDS = 30.0


@functools.cache
def _loop() -> asyncio.AbstractEventLoop:
    loop: asyncio.AbstractEventLoop = uvloop.new_event_loop()
    threading.Thread(target=loop.run_forever, name="relays", daemon=True).start()
    return loop


def _on_loop(work: Coroutine[Any, Any, None]) -> None:
    try:
        asyncio.run_coroutine_threadsafe(work, _loop()).result(_PATIENCE_SECONDS)
    except OSError as error:  # a time-out is one too
        raise HarnessError(f"a link's relay failed: {error!r}") from error


class Relay:
    def __init__(self, name: str, upstream: Address) -> None:
        self._name = name
        self._state = LinkState(upstream)
        self._port = ReservedPort()
        self._listener: asyncio.Server | None = None
        self._felt_at_once = False
        _on_loop(self._listen())

    @property
    def address(self) -> Address:
        return self._port.address

    @property
    def replies(self) -> int:
        return self._state.replies

    def impair(self, fault: LinkFault, direction: Direction = Direction.BOTH) -> None:
        if not self.replies:
            raise HarnessError(f"{self._name} has never carried a reply, so a {fault} would break nothing")
        _on_loop(self._impair(fault, direction))
        if self._listener is None and accepts_connections(self.address):
            raise HarnessError(f"{self._name} was cut, but still accepts connections")

    def delay(self, seconds: float) -> None:
        async def apply() -> None:
            self._state.delay = seconds

        _on_loop(apply())

    def trickle(self, bytes_per_second: int) -> None:
        """For good, pass what the near side says at that rate, in pieces as small as the timer allows."""

        async def apply() -> None:
            self._state.outbound_rate = bytes_per_second

        _on_loop(apply())

    def drop_reply(self, marker: bytes) -> Callable[[], bool]:
        async def apply() -> None:
            self._state.doomed_reply, self._state.reply_dropped = marker, False

        _on_loop(apply())
        return lambda: self._state.reply_dropped

    def lose_replies_after(self, size: int) -> Callable[[], bool]:
        async def apply() -> None:
            self._state.reply_allowance, self._state.reply_dropped = size, False

        _on_loop(apply())
        return lambda: self._state.reply_dropped

    def heal(self) -> None:
        state = self._state
        fault = state.fault or ("delay" if state.delay else None)
        unfelt = fault and not (self._felt_at_once or state.obstructions)
        _on_loop(self._heal())
        self._verify_open()
        if unfelt:
            raise FaultNotFelt(f"nothing tried to use {self._name} during its {fault}")

    def lead_to(self, upstream: Address) -> None:
        async def apply() -> None:
            self._state.upstream = upstream
            self._reset_all()
            await self._heal()

        _on_loop(apply())
        self._verify_open()

    def close(self) -> None:
        async def apply() -> None:
            self._stop_listening()
            self._reset_all()

        _on_loop(apply())
        self._port.close()

    def _verify_open(self) -> None:
        dials = self._state.dials
        try:
            with socket.create_connection(self.address, _PATIENCE_SECONDS):
                wait_for(
                    f"{self._name} to pass a connection", lambda: self._state.dials > dials, _PATIENCE_SECONDS
                )
        except OSError as error:
            raise HarnessError(f"{self._name} did not heal: {error}") from error

    async def _listen(self) -> None:
        self._listener = await asyncio.get_running_loop().create_server(
            lambda: Circuit(self._state).near, *self.address, reuse_address=True
        )

    async def _impair(self, fault: LinkFault, direction: Direction) -> None:
        self._state.fault, self._state.direction = fault, direction
        # Refused connections never reach the relay, and a silent one is cut off even if it says nothing.
        self._felt_at_once = fault is LinkFault.CUT or bool(self._state.circuits)
        if fault is LinkFault.CUT and Direction.OUTBOUND in direction:
            self._stop_listening()
        if fault is LinkFault.CUT and direction is Direction.BOTH:
            self._reset_all()
        for circuit in list(self._state.circuits):
            circuit.pump()

    async def _heal(self) -> None:
        state = self._state
        state.fault = state.doomed_reply = state.reply_allowance = None
        state.delay = state.obstructions = 0
        self._felt_at_once = False
        for circuit in list(state.circuits):
            if circuit.lost_something:
                circuit.close(reset=True)
            else:
                circuit.pump()
        if self._listener is None:
            await self._listen()

    def _stop_listening(self) -> None:
        if self._listener:
            self._listener.close()
            self._listener = None

    def _reset_all(self) -> None:
        for circuit in list(self._state.circuits):
            circuit.close(reset=True)
