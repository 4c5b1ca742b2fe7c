"""Bugs in what is stored, and in what a new master makes of it."""

from collections.abc import Sequence
from dataclasses import replace

from onemaster.broker_ref.assembly import Assembly, EndTerm
from onemaster.broker_ref.core.recovery import Inheritance
from onemaster.broker_ref.lockers.contract import Grant
from onemaster.broker_ref.stores.contract import SCHEDULE, Operation, Put, Store, StoreWrapper

_BLOB_BYTES = 64 * 1024


class WithWrappedStore(Assembly):
    wrapper: type[StoreWrapper]

    def store(self, grant: Grant, end_term: EndTerm) -> Store:
        return self.wrapper(super().store(grant, end_term))


class _KeepsEverything(StoreWrapper):
    def write(self, operations: Sequence[Operation]) -> None:
        super().write([operation for operation in operations if isinstance(operation, Put)])


class AcksNotStored(WithWrappedStore):
    """Forgets an acknowledged message only in memory."""

    wrapper = _KeepsEverything


class _ScheduleInMemory(StoreWrapper):
    def __init__(self, inner: Store) -> None:
        super().__init__(inner)
        self._scheduled: dict[int, bytes] = {}

    def write(self, operations: Sequence[Operation]) -> None:
        rest = []
        for operation in operations:
            if isinstance(operation, Put) and operation.mailbox == SCHEDULE:
                self._scheduled[operation.id] = operation.payload
            elif self._scheduled.pop(operation.id, None) is None:
                rest.append(operation)
        super().write(rest)

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        return super().read(ids) | {
            entry: self._scheduled[entry] for entry in ids if entry in self._scheduled
        }


class SchedulesInMemory(WithWrappedStore):
    """Stores a scheduled message only once it is due."""

    wrapper = _ScheduleInMemory


class _NarrowColumn(StoreWrapper):
    def write(self, operations: Sequence[Operation]) -> None:
        super().write([_truncate(each) if isinstance(each, Put) else each for each in operations])


def _truncate(put: Put) -> Put:
    return replace(put, payload=put.payload[: put.payload.find(b"\n\n") + 2 + _BLOB_BYTES])


class TruncatesLargeBodies(WithWrappedStore):
    """Stores only the first 64 KiB of a body, as a BLOB column would."""

    wrapper = _NarrowColumn


class ForgetsDurableSubscriptions(Assembly):
    """Recovers queues, but no durable subscription."""

    def inherit(self, store: Store) -> Inheritance:
        return replace(super().inherit(store), subscriptions={})


class RecoversOutOfOrder(Assembly):
    """Recovers each mailbox newest first."""

    def inherit(self, store: Store) -> Inheritance:
        inheritance = super().inherit(store)
        for ids in inheritance.contents.mailboxes.values():
            ids.reverse()
        return inheritance
