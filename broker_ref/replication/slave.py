"""The slave's side. To the node it is a lock, which is won when the master fails."""

import contextlib
import logging
import socket
import time
from typing import NoReturn

from onemaster.broker_ref.errors import Refusal, Shutdown, StoreError
from onemaster.broker_ref.lockers.contract import Busy, Grant, Locker
from onemaster.broker_ref.replication.link import MASTER_TIME, PROTOCOL, Kind, Link, proof
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores import layout
from onemaster.broker_ref.stores.contract import Put
from onemaster.broker_ref.stores.encoding import decode
from onemaster.broker_ref.stores.files import as_store_error
from onemaster.broker_ref.stores.journal import Journal

_START_UP_PATIENCE = 10.0  # a master that was started at the same time is not a failed one

log = logging.getLogger(__name__)


class Follower(Locker):
    def __init__(self, settings: Settings, directory_lock: Locker) -> None:
        assert settings.data_directory is not None
        assert settings.master_connector_uri is not None
        self._settings = settings
        self._directory = settings.data_directory
        self._master = settings.master_connector_uri
        self._timeout = settings.replication_timeout / 1000
        self._directory_lock = directory_lock
        self._has_directory = False
        self._give_up_at = time.monotonic() + max(self._timeout, _START_UP_PATIENCE)
        self._link: Link | None = None
        self._stopping = False

    def try_acquire(self) -> Grant | Busy:
        if not self._has_directory:
            if isinstance(outcome := self._directory_lock.try_acquire(), Busy):
                return outcome._replace(holder=f"another node that uses {self._directory}")
            self._has_directory = True
        try:
            with socket.create_connection(self._master, self._timeout) as connection:
                self._link = Link(connection, self._timeout)
                self._follow(self._link, self._attach(self._link))
        except OSError as error:
            failure = f"the master at {self._master}: {error.strerror or error}"
        was_in_sync, self.in_sync = self.in_sync, False
        if self._settings.shutdown_on_master_failure and time.monotonic() >= self._give_up_at:
            raise Shutdown(f"{failure}; stopping, because shutdownOnMasterFailure is set")
        if self._stopping or not was_in_sync:
            raise StoreError(failure)
        log.warning("%s; taking over", failure)
        return Grant()

    def keep_alive(self) -> float:
        return self._directory_lock.keep_alive()

    def release(self) -> None:
        self._directory_lock.release()

    def interrupt(self) -> None:
        self._stopping = True
        if link := self._link:
            link.interrupt()

    def _attach(self, link: Link) -> int:
        """Return the master's epoch."""
        kind, greeting = link.receive_greeting()
        if kind != Kind.CHALLENGE or greeting.get("protocol") != PROTOCOL:
            raise Refusal(
                f"the master at {self._master} speaks replication protocol {greeting.get('protocol')}, "
                f"and this node speaks {PROTOCOL}"
            )
        answer = proof(self._settings, str(greeting.get("challenge")))
        link.send_greeting(Kind.HELLO, proof=answer, timeout=self._settings.replication_timeout)
        kind, verdict = link.receive_greeting()
        if kind == Kind.REFUSED:
            raise Shutdown(f"the master at {self._master} refused this slave: {verdict.get('reason')}")
        if kind != Kind.WELCOME:
            raise ConnectionError("it is busy with another slave's copy")
        self._give_up_at = 0.0
        return int(verdict["epoch"])

    def _follow(self, link: Link, epoch: int) -> NoReturn:
        """Store what the master sends until the link fails. The old data stay until the copy is whole."""
        log.info("attached to the master at %s: copying", self._master)
        folder = layout.new_copy_folder(self._directory)
        copy = Journal(self._directory, self._settings.journal_max_file_length)
        with contextlib.closing(copy):
            try:
                self._remove_other_journals()
                copy.create(folder, epoch)
                while True:
                    kind, body = link.receive()
                    if kind == Kind.WRITE:
                        _store(copy, body)
                    elif kind == Kind.IN_SYNC:
                        with as_store_error(folder):
                            layout.adopt(folder)
                        self.in_sync = True
                        log.info("in sync")
                    link.send(Kind.DONE)
                    if kind == Kind.IN_SYNC:
                        self._remove_other_journals()
            except StoreError as error:  # the master is alive, so this must never end in a takeover
                raise Shutdown(f"this slave cannot store its copy: {error}") from None

    def _remove_other_journals(self) -> None:
        with as_store_error(self._directory):
            layout.remove_other_journals(self._directory)


def _store(copy: Journal, request: bytes) -> None:
    operations = decode(request, MASTER_TIME.size)
    clock_difference = copy.clock.latest() - MASTER_TIME.unpack_from(request)[0]
    for operation in operations:
        if isinstance(operation, Put) and operation.due:
            operation.due += clock_difference
    copy.write(operations)
