"""The master's side: a journal whose writes also go to the slave, if there is one."""

import contextlib
import hmac
import logging
import os
import socket
import threading
from collections import deque
from collections.abc import Callable, Sequence

from onemaster.broker_ref.errors import Shutdown, StoreError
from onemaster.broker_ref.listening import bound_address, listen_on
from onemaster.broker_ref.replication.link import MASTER_TIME, PROTOCOL, Kind, Link, proof
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.contract import Contents, Operation, Store
from onemaster.broker_ref.stores.encoding import encode
from onemaster.broker_ref.stores.journal import Journal

_COPY_BYTES = 4 * 1024 * 1024
_BEATS_PER_TIMEOUT = 10

log = logging.getLogger(__name__)


class ReplicatedStore(Store):
    def __init__(self, settings: Settings, end_term: Callable[[Exception], None]) -> None:
        assert settings.data_directory is not None
        self._settings = settings
        self._end_term = end_term
        self._journal = Journal(settings.data_directory, settings.journal_max_file_length)
        self.clock = self._journal.clock
        self._lock = threading.Lock()  # over the journal, and over a slave's becoming the slave
        self._listener: socket.socket | None = None
        self._slave: Link | None = None
        self._uncopied: deque[int] | None = None  # while a copy is under way: ids whose state it lacks
        self._fatal: Shutdown | None = None
        self._may_serve = threading.Event()
        self._over = threading.Event()

    def recover(self) -> Contents:
        assert self._settings.replication_listen is not None
        contents = self._journal.recover()
        self._listener = listen_on(self._settings.replication_listen, "replicationListen")
        log.info("replication at tcp://%s", bound_address(self._listener))
        threading.Thread(target=self._accept, args=[self._listener], daemon=True).start()
        if self._settings.wait_for_slave:
            log.info("waiting for a slave, because waitForSlave is set")
            self._may_serve.wait()
        return contents

    def write(self, operations: Sequence[Operation]) -> None:
        with self._lock:
            self._journal.write(operations)
            if self._uncopied is not None:
                self._uncopied.extend(operation.id for operation in operations)
            if slave := self._slave:
                self.replicate(slave, operations)
        if self._fatal:
            raise self._fatal
        if self._over.is_set():
            raise StoreError("the term is over")

    def replicate(self, slave: Link, operations: Sequence[Operation]) -> None:
        self._tell(slave, Kind.WRITE, self._write_request(operations))

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        with self._lock:
            return self._journal.read(ids)

    def interrupt(self) -> None:
        self._over.set()
        self._may_serve.set()
        if slave := self._slave:
            slave.interrupt()

    def close(self) -> None:
        self.interrupt()
        if self._listener:
            with contextlib.suppress(OSError):
                self._listener.shutdown(socket.SHUT_RDWR)  # wakes the thread in accept
            self._listener.close()
        with self._lock:
            self._journal.close()

    def _write_request(self, operations: Sequence[Operation]) -> bytes:
        return MASTER_TIME.pack(self.clock.earliest()) + encode(operations)

    def _tell(self, slave: Link, kind: Kind, body: bytes = b"") -> None:
        try:
            slave.ask(kind, body)
        except OSError as error:
            if self._slave is not slave or self._over.is_set():
                return
            if self._settings.shutdown_on_slave_failure:
                # Set before the slave is forgotten, so that no write can find neither.
                self._fatal = Shutdown(f"the slave failed ({error}), and shutdownOnSlaveFailure is set")
                self._end_term(self._fatal)
            else:
                log.warning("the slave failed (%s): carrying on alone", error)
            self._slave, self.in_sync = None, False

    def _accept(self, listener: socket.socket) -> None:
        while not self._over.is_set():
            try:
                connection, _ = listener.accept()
            except OSError:
                self._over.wait(0.1)
            else:
                threading.Thread(target=self._attend, args=[connection], daemon=True).start()

    def _attend(self, connection: socket.socket) -> None:
        try:
            with (
                connection,
                contextlib.closing(Link(connection, self._settings.replication_timeout / 1000)) as link,
            ):
                timeout = self._admit(link)
                if timeout is None:
                    return
                self._copy_to(link)
                while self._slave is link and not self._over.wait(timeout / 1000 / _BEATS_PER_TIMEOUT):
                    self._tell(link, Kind.BEAT)
        except OSError as error:
            log.warning("a slave did not finish attaching: %s", error)
        except Exception as error:
            self._end_term(error)

    def _admit(self, link: Link) -> int | None:
        """The shorter of the two nodes' time-outs, or None for a slave that is turned away."""
        settings, challenge = self._settings, os.urandom(16).hex()
        link.send_greeting(Kind.CHALLENGE, protocol=PROTOCOL, challenge=challenge)
        kind, hello = link.receive_greeting()
        if kind != Kind.HELLO or not isinstance(timeout := hello.get("timeout"), int):
            raise ConnectionError("its greeting was not understood")
        given = str(hello.get("proof")).encode(errors="replace")
        if (settings.user_name or settings.password) and not hmac.compare_digest(
            given, proof(settings, challenge).encode()
        ):
            _refuse(link, "the userName or the password is wrong")
            return None
        if slave := self._slave:  # it may be this very slave, restarted since the last beat
            self._tell(slave, Kind.BEAT)
        with self._lock:
            has_slave, is_busy = (
                self._slave is not None,
                self._uncopied is not None or self._fatal is not None,
            )
            if not has_slave and not is_busy:
                self._uncopied = deque(self._journal.index.ids())
                return max(min(timeout, settings.replication_timeout), 100)
        if has_slave:
            _refuse(link, "the master already has a slave")
        else:
            link.send_greeting(Kind.TRY_AGAIN)
        return None

    def _copy_to(self, link: Link) -> None:
        """Clients are served meanwhile, and wait only for the last piece."""
        uncopied = self._uncopied
        assert uncopied is not None
        log.info("copying %d entries to a slave", len(uncopied))
        try:
            link.send_greeting(Kind.WELCOME, epoch=self._journal.epoch)
            while not self._over.is_set():
                with self._lock:
                    request = self._write_request(self._journal.export(uncopied, _COPY_BYTES))
                    if not uncopied:
                        link.ask(Kind.WRITE, request)
                        link.ask(Kind.IN_SYNC)
                        self._slave, self.in_sync = link, True
                        self._may_serve.set()
                        log.info("the slave is in sync")
                        return
                link.ask(Kind.WRITE, request)
        finally:
            with self._lock:
                self._uncopied = None


def _refuse(link: Link, reason: str) -> None:
    log.warning("refused a slave: %s", reason)
    link.send_greeting(Kind.REFUSED, reason=reason)
