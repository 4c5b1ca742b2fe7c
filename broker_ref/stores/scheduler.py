"""Scheduled messages in a directory of their own: `schedulerDirectory`."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from onemaster.broker_ref.stores.contract import (
    SCHEDULE,
    Contents,
    Operation,
    Put,
    Remove,
    Store,
    StoreWrapper,
)

log = logging.getLogger(__name__)


class SeparateScheduler(StoreWrapper):
    """The payloads go to the scheduler's store, and a marker for each to the main one.

    Only the marker says whether a message exists, so a write that spans both is still atomic.
    """

    def __init__(self, main: Store, scheduler: Store) -> None:
        super().__init__(main)
        self._scheduler = scheduler
        self._kept_apart: set[int] = set()

    def recover(self) -> Contents:
        contents, payloads = self.inner.recover(), self._scheduler.recover().schedule
        if unmarked := payloads.keys() - contents.schedule.keys():
            self._scheduler.write([Remove(entry) for entry in unmarked])
        self._kept_apart = payloads.keys() - unmarked
        if elsewhere := len(contents.schedule) - len(self._kept_apart):
            log.warning("%d scheduled messages are not in this node's schedulerDirectory", elsewhere)
        return contents

    def write(self, operations: Sequence[Operation]) -> None:
        scheduled = {
            each.id: each for each in operations if isinstance(each, Put) and each.mailbox == SCHEDULE
        }
        if scheduled:
            self._scheduler.write(list(scheduled.values()))
            self._kept_apart.update(scheduled)
            operations = [
                replace(each, payload=b"") if isinstance(each, Put) and each.id in scheduled else each
                for each in operations
            ]
        self.inner.write(operations)
        if done := [each for each in operations if isinstance(each, Remove) and each.id in self._kept_apart]:
            self._scheduler.write(done)
            self._kept_apart.difference_update(each.id for each in done)

    def read(self, ids: Sequence[int]) -> dict[int, bytes | None]:
        if apart := [entry for entry in ids if entry in self._kept_apart]:
            return self._scheduler.read(apart)
        return self.inner.read(ids)

    def close(self) -> None:
        self._scheduler.close()
        self.inner.close()
