"""One relayed connection: two flows of bytes, each subject to the link's condition."""

import asyncio
import contextlib
import socket
import struct
from collections import deque
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import cast

from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Direction, LinkFault

_HELD_BYTES_LIMIT = 4 << 20
_RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class _Signal(Enum):
    """These travel in a flow like bytes, so that a fault holds or loses them too."""

    OPEN = auto()
    CLOSE = auto()


@dataclass
class LinkState:
    """Shared by all the circuits of a link, and touched only on the relay's loop."""

    upstream: Address
    fault: LinkFault | None = None
    direction: Direction = Direction.BOTH
    delay: float = 0.0
    outbound_rate: int | None = None
    doomed_reply: bytes | None = None
    reply_allowance: int | None = None
    reply_dropped: bool = False
    replies: int = 0
    dials: int = 0
    obstructions: int = 0
    circuits: set["Circuit"] = field(default_factory=set)


class Circuit:
    def __init__(self, link: LinkState) -> None:
        self.link = link
        self.near = _End(self, Direction.OUTBOUND)
        self.far = _End(self, Direction.INBOUND)
        self._dialling: asyncio.Task[None] | None = None

    @property
    def lost_something(self) -> bool:
        return self.near.broken or self.far.broken

    def opposite(self, end: "_End") -> "_End":
        return self.far if end is self.near else self.near

    def dial(self) -> None:
        self._dialling = asyncio.create_task(self._dial())

    def pump(self) -> None:
        self.near.pump()
        self.far.pump()

    def close(self, *, reset: bool) -> None:
        self.link.circuits.discard(self)
        if self._dialling:
            self._dialling.cancel()
        self.near.close(reset)
        self.far.close(reset)

    async def _dial(self) -> None:
        try:
            await asyncio.get_running_loop().create_connection(lambda: self.far, *self.link.upstream)
        except OSError:
            self.far.push(_Signal.CLOSE)
        self.link.dials += 1


class _End(asyncio.Protocol):
    """One socket, and what has been read from it but not yet passed on."""

    def __init__(self, circuit: Circuit, direction: Direction) -> None:
        self._circuit = circuit
        self._direction = direction
        self._held: deque[tuple[float, bytes | _Signal]] = deque()
        self._held_bytes = 0
        self._recent = b""
        self._timer: asyncio.TimerHandle | None = None
        self._reading = True
        self._closed = False
        self.transport: asyncio.Transport | None = None
        self.writable = False
        self.broken = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self.writable = True
        if self._closed:
            self.transport.abort()
        elif self._direction is Direction.OUTBOUND:
            self._circuit.link.circuits.add(self._circuit)
            self.push(_Signal.OPEN)
        else:
            self._circuit.pump()

    def data_received(self, data: bytes) -> None:
        spared = self._spared(data) if self._direction is Direction.INBOUND else len(data)
        if spared:
            self._held_bytes += spared
            self.push(data[:spared])
        if spared < len(data):
            self.broken = self._circuit.link.reply_dropped = True

    def connection_lost(self, exc: Exception | None) -> None:
        self.transport = None
        self.push(_Signal.CLOSE)

    def pause_writing(self) -> None:
        self.writable = False

    def resume_writing(self) -> None:
        self.writable = True
        self._circuit.opposite(self).pump()

    def push(self, item: bytes | _Signal) -> None:
        if not self._closed:
            self._held.append((asyncio.get_running_loop().time() + self._circuit.link.delay, item))
            self.pump()

    def pump(self) -> None:
        while self._held and self._advance():
            pass
        wanted = self._held_bytes < _HELD_BYTES_LIMIT
        if self.transport and not self._closed and wanted != self._reading:
            self._reading = wanted
            (self.transport.resume_reading if wanted else self.transport.pause_reading)()

    def close(self, reset: bool) -> None:
        self._closed = True
        self._held.clear()
        if self._timer:
            self._timer.cancel()
        if self.transport is None or self.transport.is_closing():
            return
        if reset:
            with contextlib.suppress(OSError):
                raw = self.transport.get_extra_info("socket")
                raw.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET_ON_CLOSE)
            self.transport.abort()
        else:
            self.transport.close()

    def _spared(self, reply: bytes) -> int:
        """How many bytes at the start of a reply are not to be lost."""
        link = self._circuit.link
        if link.doomed_reply:
            window = self._recent + reply
            self._recent = window[-len(link.doomed_reply) :]
            if link.doomed_reply in window:
                link.doomed_reply = None
                return 0
        if link.reply_allowance is None:
            return len(reply)
        spared = min(len(reply), link.reply_allowance)
        link.reply_allowance -= spared
        return spared

    def _advance(self) -> bool:
        """Pass on, or lose, the oldest item. False if it has to wait."""
        link = self._circuit.link
        fault = link.fault if self._direction in link.direction else None
        due, item = self._held[0]
        if fault:
            link.obstructions += 1
        if fault is LinkFault.CUT:
            self._circuit.close(reset=True)
            return False
        if fault is LinkFault.BLACKHOLE or self.broken:
            self.broken = True  # a stream with a hole in it can never go on
            self._take()
            return True
        if fault is LinkFault.STALL or self._too_early(due):
            return False
        if link.outbound_rate and self._direction is Direction.OUTBOUND and isinstance(item, bytes):
            return self._trickle(item, due, link.outbound_rate)
        return self._pass_on(item)

    def _trickle(self, data: bytes, waiting_since: float, rate: int) -> bool:
        """A late timer makes the piece larger, so a busy machine does not make the link slower."""
        now = asyncio.get_running_loop().time()
        size = int((now - waiting_since) * rate)
        if not size:
            self._pump_at(now + 1 / rate)
            return False
        if size < len(data):
            self._held[0] = (now, data[size:])
            self._held.appendleft((waiting_since, data[:size]))
        return self._pass_on(data[:size])

    def _pass_on(self, item: bytes | _Signal) -> bool:
        sink = self._circuit.opposite(self)
        if item is _Signal.OPEN:
            self._circuit.dial()
        elif item is _Signal.CLOSE:
            self._circuit.close(reset=False)
            return False
        elif sink.transport is None or not sink.writable or sink.transport.is_closing():
            return False
        else:
            sink.transport.write(item)
            self._circuit.link.replies += self._direction is Direction.INBOUND
        self._take()
        return True

    def _too_early(self, due: float) -> bool:
        loop = asyncio.get_running_loop()
        if not self._circuit.link.delay or due <= loop.time():
            return False
        self._circuit.link.obstructions += 1
        self._pump_at(due)
        return True

    def _pump_at(self, moment: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_at(moment, self.pump)

    def _take(self) -> None:
        _, item = self._held.popleft()
        if isinstance(item, bytes):
            self._held_bytes -= len(item)
