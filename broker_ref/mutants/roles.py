"""Bugs in what a master or a slave does about its role."""

import asyncio
import contextlib
import logging
from dataclasses import replace

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.core.frames import encode_frame
from onemaster.broker_ref.errors import StoreError
from onemaster.broker_ref.listening import listen_on
from onemaster.broker_ref.lockers.contract import Busy, Grant, Locker
from onemaster.broker_ref.lockers.lease import LeaseLocker
from onemaster.broker_ref.node import Node
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.term import Term

log = logging.getLogger(__name__)


class _EndlessTerm(Term):
    def end(self, cause: Exception) -> None:
        if not isinstance(cause, StoreError):
            super().end(cause)

    def _watch_deadline(self) -> None:
        pass


class NeverStepsDown(Assembly):
    """Keeps its client port open whatever becomes of the store and the lock."""

    term_type = _EndlessTerm


class _WelcomingNode(Node):
    async def await_lock(self) -> Grant:
        server = await asyncio.start_server(_welcome, sock=listen_on(self.settings.listen, "listen"))
        try:
            return await super().await_lock()
        finally:
            server.close()


async def _welcome(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    gone = (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError, asyncio.CancelledError)
    with contextlib.closing(writer), contextlib.suppress(*gone):
        connect = await reader.readuntil(b"\0")
        version = next((each for each in ("1.2", "1.1") if each.encode() in connect), "1.0")
        writer.write(encode_frame("CONNECTED", {"version": version, "heart-beat": "0,0"}, "1.0"))
        await reader.readuntil(b"\0")
        writer.write(encode_frame("ERROR", {"message": "this node has no store"}, version))


class SlaveAcceptsClients(Assembly):
    """Answers CONNECT with CONNECTED while it waits for the lock."""

    node_type = _WelcomingNode


class _QuittingLease(LeaseLocker):
    _has_waited = False
    _gave_up = False

    def try_acquire(self) -> Grant | Busy:
        if not self._gave_up:
            try:
                outcome = super().try_acquire()
            except StoreError as error:
                if not self._has_waited:
                    raise
                log.error("giving up on the lease: %s", error)
                self._gave_up = True
            else:
                self._has_waited = isinstance(outcome, Busy)
                return outcome
        return Busy("another node", 3600)


class SlaveGivesUp(Assembly):
    """Stays alive, but never tries for the lease again after one error while it waits."""

    def lease_locker(self) -> Locker:
        return _QuittingLease(self.settings)


class _FirstTryLease(LeaseLocker):
    _reached_the_store: bool | None = None

    def try_acquire(self) -> Grant | Busy:
        if self._reached_the_store is False:
            return Busy("another node", 3600)
        try:
            outcome = super().try_acquire()
        except StoreError:
            self._reached_the_store = bool(self._reached_the_store)
            raise
        self._reached_the_store = True
        return outcome


class GivesUpAtTheStart(Assembly):
    """Stays alive, but never tries for the lease again if its first try does not reach the database."""

    def lease_locker(self) -> Locker:
        return self.on_engine(_FirstTryLease)(self.settings)


class WaitsWhenToldToFail(Assembly):
    """Ignores failIfLocked."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(replace(settings, fail_if_locked=False))
