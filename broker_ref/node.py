"""One broker process: wait for the lock, recover, serve, step down, and again."""

import asyncio
import contextlib
import logging
import signal
import time
from collections.abc import Coroutine
from functools import partial
from typing import TYPE_CHECKING, Any

from onemaster.broker_ref.core.broker import Broker
from onemaster.broker_ref.errors import LockLost, Shutdown, StoreError
from onemaster.broker_ref.lane import Lane
from onemaster.broker_ref.listening import bound_address, listen_on
from onemaster.broker_ref.lockers.contract import Grant
from onemaster.broker_ref.roles import TRANSITIONS, Event, Role
from onemaster.broker_ref.status import StatusProtocol
from onemaster.broker_ref.stores.contract import Store
from onemaster.broker_ref.term import Term

if TYPE_CHECKING:
    from onemaster.broker_ref.assembly import Assembly

_FIRST_RETRY = 0.02
_SLOWEST_RETRY = 0.2
_STOP_PATIENCE = 1.0
_STEADY_TERM = 2.0

log = logging.getLogger(__name__)


class Node:
    def __init__(self, assembly: "Assembly") -> None:
        self.assembly = assembly
        self.settings = assembly.settings
        self.role = Role.WAITING
        self.locker = assembly.locker()
        self._lock_lane = Lane("lock")
        self._term: Term | None = None
        self._store: Store | None = None  # until it is closed, and so can write no more
        self._was_master = False

    async def run(self) -> None:
        """Return after SIGTERM or SIGINT, or raise Shutdown."""
        loop = asyncio.get_running_loop()
        listener = listen_on(self.settings.status_listen, "statusListen")
        log.info("status at http://%s", bound_address(listener))
        status = await loop.create_server(partial(StatusProtocol, self.status), sock=listener)
        work = asyncio.create_task(self._take_turns())
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, lambda: work.cancelling() or work.cancel())
        try:
            with contextlib.suppress(asyncio.CancelledError):
                await work
        finally:
            self._move(Event.STOP)
            await self._release()
            status.close()

    def status(self) -> dict[str, object]:
        is_master = self._term is not None and self._term.in_force()
        lapsed = self.role in (Role.RECOVERING, Role.SERVING) and not is_master
        return {
            "brokerName": self.settings.broker_name,
            "Slave": not is_master,
            "state": (Role.WAITING if lapsed else self.role).value,
            "inSync": self._store.in_sync if self._store else self.locker.in_sync,
        }

    def _move(self, event: Event) -> None:
        self.role = TRANSITIONS[self.role, event]
        log.info("now %s", self.role.value)

    async def _take_turns(self) -> None:
        pause = 0.0
        while True:
            grant = await self.await_lock()
            began = time.monotonic()
            cause = await self._hold_office(grant)
            if not isinstance(cause, StoreError):
                raise cause
            if self.settings.topology == "pure-master-slave":
                raise Shutdown(f"{cause}; stopping, because the other node may have taken over")
            await self._lock_lane.run(self.locker.step_down)
            # A store that fails every master at once, as a full disk does, must not be met with a spin.
            steady = time.monotonic() - began > _STEADY_TERM
            pause = 0.0 if steady else min(2 * pause + _FIRST_RETRY, self._longest_pause())
            await asyncio.sleep(pause)

    def _longest_pause(self) -> float:
        return min(self.settings.lock_acquire_sleep_interval / 2000, 1.0)

    async def await_lock(self) -> Grant:
        last_news, retry = "", _FIRST_RETRY
        while True:
            try:
                outcome = await self._lock_lane.run(self.locker.try_acquire)
            except StoreError as error:
                news, pause = f"cannot try for the lock: {error}", retry
                retry = min(2 * retry, _SLOWEST_RETRY)
            else:
                if isinstance(outcome, Grant):
                    return outcome
                if self.settings.fail_if_locked and not self._was_master:
                    raise Shutdown(f"the lock is held by {outcome.holder}, and failIfLocked is set")
                news, pause, retry = f"the lock is held by {outcome.holder}", outcome.retry_in, _FIRST_RETRY
            if news != last_news:
                log.info("%s", last_news := news)
            await asyncio.sleep(pause)

    async def _hold_office(self, grant: Grant) -> Exception:
        """Be master until something ends the term, and return what did."""
        term = self._term = self.assembly.term_type(grant.deadline)
        store = self._store = self.assembly.store(grant, term.end_from_thread)
        lane = Lane("store")
        self._was_master = True
        self._move(Event.LOCK_WON)
        duties = [
            asyncio.create_task(_end_on_error(term, duty))
            for duty in (self._keep_lock(term), self._serve(store, lane, term))
        ]
        patience: float | None = _STOP_PATIENCE
        try:
            cause = await term.ended()
            if isinstance(cause, StoreError):
                log.warning("stepping down: %s", cause)
                patience = None
            return cause
        finally:
            term.end(Shutdown("the node is stopping"))
            for duty in duties:
                duty.cancel()
            self._term = None
            self._move(Event.TERM_ENDED)
            store.interrupt()
            closed = lane.run(store.close)
            lane.close()
            await asyncio.wait([closed, *duties], timeout=patience)
            if closed.done():
                self._store = None

    async def _serve(self, store: Store, lane: Lane, term: Term) -> None:
        inheritance = await lane.run(partial(self.assembly.inherit, store))
        waiting = sum(map(len, inheritance.contents.mailboxes.values()))
        log.info("recovered %d messages, in epoch %d", waiting, inheritance.contents.epoch)
        server = self.assembly.server_type(
            Broker(self.settings, store.clock, inheritance), self.assembly.session_type, store, lane, term
        )
        del inheritance
        if not term.in_force():
            return
        try:
            listener = listen_on(self.settings.listen, "listen")
            log.info("clients at stomp://%s", bound_address(listener))
            self._move(Event.RECOVERED)
            await server.open(listener)
            await term.ended()
        finally:
            server.close()

    async def _keep_lock(self, term: Term) -> None:
        period = self.settings.lock_keep_alive_period / 1000
        asked_at = time.monotonic()
        while True:
            await self._watch_alarm(max(asked_at + period - time.monotonic(), 0))
            asked_at = time.monotonic()
            term.extend(await self._lock_lane.run(self.locker.keep_alive))

    async def _watch_alarm(self, duration: float) -> None:
        descriptor = self.locker.alarm()
        if descriptor is None:
            await asyncio.sleep(duration)
            return
        loop, rang = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(descriptor, rang.set)
        try:
            async with asyncio.timeout(duration):
                await rang.wait()
            raise LockLost("the database closed the lock's session")
        except TimeoutError:
            return
        finally:
            loop.remove_reader(descriptor)

    async def _release(self) -> None:
        if self._store is not None:  # it may still be writing; exit frees a file lock, and a lease runs out
            return
        self.locker.interrupt()
        try:
            await asyncio.wait_for(self._lock_lane.run(self.locker.release), _STOP_PATIENCE)
        except (StoreError, TimeoutError) as error:
            log.warning("could not free the lock: %s", str(error) or "the store did not answer")


async def _end_on_error(term: Term, duty: Coroutine[Any, Any, None]) -> None:
    try:
        await duty
    except Exception as error:
        term.end(error)
