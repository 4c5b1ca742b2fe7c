"""Bugs in pure master/slave."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from onemaster.broker_ref.assembly import Assembly, EndTerm
from onemaster.broker_ref.core.broker import QUEUE
from onemaster.broker_ref.replication.link import Kind, Link
from onemaster.broker_ref.replication.master import ReplicatedStore
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.contract import Operation, Store


class _LaggingStore(ReplicatedStore):
    def __init__(self, settings: Settings, end_term: EndTerm) -> None:
        super().__init__(settings, end_term)
        self._background = ThreadPoolExecutor(1)

    def replicate(self, slave: Link, operations: Sequence[Operation]) -> None:
        self._background.submit(super().replicate, slave, operations)


class ReplicatesAfterReceipt(Assembly):
    """Confirms once its own journal has a write, and tells the slave later."""

    def replicated_store(self, end_term: EndTerm) -> Store:
        return _LaggingStore(self.settings, end_term)


class TakesOverWhenToldToStop(Assembly):
    """Ignores shutdownOnMasterFailure."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(replace(settings, shutdown_on_master_failure=False))


class OutlivesItsSlave(Assembly):
    """Ignores shutdownOnSlaveFailure."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(replace(settings, shutdown_on_slave_failure=False))


class _SnapshotStore(ReplicatedStore):
    def write(self, operations: Sequence[Operation]) -> None:
        if self._uncopied is None:
            super().write(operations)
        else:
            with self._lock:
                self._journal.write(operations)


class CopyMissesChanges(Assembly):
    """Does not tell an attaching slave what changes while the copy is under way."""

    def replicated_store(self, end_term: EndTerm) -> Store:
        return _SnapshotStore(self.settings, end_term)


class _QueuesOnlyStore(ReplicatedStore):
    def _write_request(self, operations: Sequence[Operation]) -> bytes:
        if self._slave is None:
            operations = [each for each in operations if getattr(each, "mailbox", QUEUE).startswith(QUEUE)]
        return super()._write_request(operations)


class CopyHoldsOnlyQueues(Assembly):
    """Copies no subscription, topic message or schedule to an attaching slave."""

    def replicated_store(self, end_term: EndTerm) -> Store:
        return _QueuesOnlyStore(self.settings, end_term)


class _TaciturnStore(ReplicatedStore):
    def _tell(self, slave: Link, kind: Kind, body: bytes = b"") -> None:
        if kind != Kind.BEAT:
            super()._tell(slave, kind, body)


class BeatsOnlyByWriting(Assembly):
    """Sends its slave no heart-beat, so only clients' writes show that it lives."""

    def replicated_store(self, end_term: EndTerm) -> Store:
        return _TaciturnStore(self.settings, end_term)


class _ObligingStore(ReplicatedStore):
    def _admit(self, link: Link) -> int | None:
        with self._lock:
            self._uncopied = None
        return super()._admit(link)


class CopiesToTwoSlaves(Assembly):
    """Lets a second slave in while the first is given its copy."""

    def replicated_store(self, end_term: EndTerm) -> Store:
        return _ObligingStore(self.settings, end_term)
