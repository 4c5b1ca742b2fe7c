"""Connects the core to sockets and to the store, for one term."""

import asyncio
import socket
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from itertools import count
from typing import cast

from onemaster.broker_ref.core.broker import Broker
from onemaster.broker_ref.core.effects import Close, KeepHeartBeats, Read, Transmit, Wake, Write
from onemaster.broker_ref.core.session import Session
from onemaster.broker_ref.lane import Lane
from onemaster.broker_ref.stores.contract import Operation, Store
from onemaster.broker_ref.term import Term

BATCH_BYTES = 1024 * 1024
_UNWRITTEN_LIMIT = 4 * BATCH_BYTES  # above this, clients are not read until the store catches up
_CONNECT_PATIENCE = 30.0
_LINGER = 5.0
_LONGEST_TIMER = 3600.0


class Server:
    def __init__(
        self, broker: Broker, session_type: type[Session], store: Store, lane: Lane, term: Term
    ) -> None:
        self.broker = broker
        self.term = term
        self.loop = asyncio.get_running_loop()
        self.connections: dict[int, ClientConnection] = {}
        self.held_back: set[ClientConnection] = set()
        self._session_type = session_type
        self._store = store
        self._lane = lane
        self._numbers = count(1)
        self._writes: deque[Write] = deque()
        self._writing = False
        self._carrying_out = False
        self._wake: asyncio.TimerHandle | None = None
        self._listener: asyncio.Server | None = None

    async def open(self, listener: socket.socket) -> None:
        self._listener = await self.loop.create_server(self._accept, sock=listener, backlog=512)
        self.carry_out()

    def close(self) -> None:
        if self._listener:
            self._listener.close()
        if self._wake:
            self._wake.cancel()
        for connection in list(self.connections.values()):
            connection.transport.abort()

    def _accept(self) -> "ClientConnection":
        return ClientConnection(self, self._session_type(self.broker, next(self._numbers)))

    def step(self, action: Callable[[], object]) -> None:
        """Give the core one input, if this node is still master, and do what it asks."""
        if not self.term.in_force():
            return
        try:
            action()
            self.carry_out()
        except Exception as error:  # a bug: what is in memory can no longer be trusted
            self.term.end(error)

    def carry_out(self) -> None:
        if self._carrying_out:  # a transport's callback, from inside a write below
            return
        self._carrying_out = True
        while effects := self.broker.take_effects():
            output: dict[int, list[bytes]] = {}
            closing = []
            for effect in effects:
                if isinstance(effect, Transmit):
                    output.setdefault(effect.connection, []).append(effect.data)
                elif isinstance(effect, Write):
                    self._writes.append(effect)
                elif isinstance(effect, Close):
                    closing.append(effect.connection)
                else:
                    self._arrange(effect)
            for number, chunks in output.items():
                if connection := self.connections.get(number):
                    connection.transmit(b"".join(chunks))
            for number in closing:
                if connection := self.connections.get(number):
                    connection.finish()
        self._carrying_out = False
        if self._writes and not self._writing:
            self._writing = True
            self.loop.call_soon(self._write_batch)  # after the other connections that are readable now

    def _arrange(self, effect: Read | Wake | KeepHeartBeats) -> None:
        if isinstance(effect, Read):
            self._lane.submit(
                partial(self._store.read, effect.ids), partial(self._on_read, effect), self.term.end
            )
        elif isinstance(effect, Wake):
            if self._wake:
                self._wake.cancel()
            delay = min(max(effect.after, 1) / 1000, _LONGEST_TIMER)
            self._wake = self.loop.call_later(delay, self.step, self.broker.release_due)
        elif connection := self.connections.get(effect.connection):
            connection.keep_heart_beats(effect.send_every / 1000, effect.expect_every / 1000)

    def _on_read(self, read: Read, found: Mapping[int, bytes | None]) -> None:
        self.step(partial(read.then, found))

    def _write_batch(self) -> None:
        """Group commit: all that gathered during the last write goes in the next."""
        if not self.term.in_force():
            return
        operations: list[Operation] = []
        writes = size = 0
        while self._writes and (not writes or size + self._writes[0].size <= BATCH_BYTES):
            write = self._writes.popleft()
            operations += write.operations
            writes += 1
            size += write.size
        self._lane.submit(
            partial(self._store.write, operations), partial(self._on_written, writes), self.term.end
        )

    def _on_written(self, writes: int, _: None) -> None:
        self._writing = False
        self.step(partial(self.broker.stored, writes))
        for connection in list(self.held_back):
            connection.regulate()

    def is_behind(self) -> bool:
        return self.broker.unwritten_bytes > _UNWRITTEN_LIMIT


class ClientConnection(asyncio.Protocol):
    def __init__(self, server: Server, session: Session) -> None:
        self._server = server
        self._session = session
        self._writable = True
        self._finished = False
        self._last_heard = time.monotonic()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        # Deliveries stop well short of this. Only receipts that the client does not read can reach it.
        self._unsent_limit = 2 * server.broker.settings.max_frame_size + BATCH_BYTES

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        server = self._server
        if not server.term.in_force():
            self.transport.abort()
            return
        server.connections[self._session.connection] = self
        self._set_timer("listen", _CONNECT_PATIENCE, partial(self._fail, "no CONNECT frame came"))
        limit = server.broker.settings.maximum_connections
        if len(server.connections) > limit:
            self._fail(f"the broker already has maximumConnections, {limit}")

    def data_received(self, data: bytes) -> None:
        self._last_heard = time.monotonic()
        self._server.step(partial(self._session.receive, data))
        self.regulate()

    def eof_received(self) -> bool:
        """A client that only closed its own half still gets the receipts that it is due."""
        if self._finished:
            return False
        self._server.step(self._session.hang_up)
        return True

    def connection_lost(self, error: Exception | None) -> None:
        for timer in self._timers.values():
            timer.cancel()
        self._server.connections.pop(self._session.connection, None)
        self._server.held_back.discard(self)
        self._server.step(self._session.end)

    def pause_writing(self) -> None:
        self._writable = False

    def resume_writing(self) -> None:
        self._writable = True
        self._server.step(partial(self._session.set_writable, True))
        self.regulate()

    def regulate(self) -> None:
        """Stop reading from a client that is ahead of the store, or of its own reading."""
        server = self._server
        hold = server.is_behind() or (
            not self._writable and self.transport.get_write_buffer_size() > self._unsent_limit
        )
        if hold == (self in server.held_back) or self.transport.is_closing():
            return
        if hold:
            server.held_back.add(self)
            self.transport.pause_reading()
        else:
            server.held_back.remove(self)
            self._last_heard = time.monotonic()
            self.transport.resume_reading()

    def transmit(self, data: bytes) -> None:
        if self._finished or self.transport.is_closing():
            return
        self.transport.write(data)
        self._session.set_writable(self._writable)

    def finish(self) -> None:
        """Closing with input unread would reset the connection, and the client might never see its ERROR."""
        if self._finished or self.transport.is_closing():
            return
        self._finished = True
        if self._session.hung_up:
            self.transport.close()
        else:
            self.transport.write_eof()
        self._set_timer("listen", _LINGER, self.transport.abort)

    def keep_heart_beats(self, send_every: float, expect_every: float) -> None:
        self._timers.pop("listen").cancel()
        if send_every:
            self._beat(send_every)
        if expect_every:
            self._expect_beat(2 * expect_every)

    def _beat(self, period: float, *, now: bool = False) -> None:
        if now and self._writable:
            self._server.step(partial(self.transmit, b"\n"))
        self._set_timer("beat", 0.8 * period, partial(self._beat, period, now=True))

    def _expect_beat(self, patience: float) -> None:
        silence = 0.0 if self in self._server.held_back else time.monotonic() - self._last_heard
        if silence >= patience:
            self._fail(f"no heart-beat came for {silence * 1000:.0f} ms")
        else:
            self._set_timer("listen", patience - silence, partial(self._expect_beat, patience))

    def _fail(self, reason: str) -> None:
        self._server.step(partial(self._session.fail, reason))

    def _set_timer(self, purpose: str, delay: float, action: Callable[[], None]) -> None:
        if earlier := self._timers.get(purpose):
            earlier.cancel()
        self._timers[purpose] = self._server.loop.call_later(min(max(delay, 0.001), _LONGEST_TIMER), action)
