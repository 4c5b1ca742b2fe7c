"""Bugs that leave a message, or a subscription, in a place that it has left."""

from collections.abc import Sequence

from onemaster.broker_ref.mutants.storage import WithWrappedStore
from onemaster.broker_ref.stores.contract import SCHEDULE, SUBSCRIPTIONS, Operation, Put, Store, StoreWrapper


def never_removing_from(mailbox: str) -> type[StoreWrapper]:
    class Hoarder(StoreWrapper):
        def __init__(self, inner: Store) -> None:
            super().__init__(inner)
            self._kept: set[int] = set()

        def write(self, operations: Sequence[Operation]) -> None:
            self._kept |= {
                each.id for each in operations if isinstance(each, Put) and each.mailbox == mailbox
            }
            super().write([each for each in operations if isinstance(each, Put) or each.id not in self._kept])

    return Hoarder


class UnsubscribeNotStored(WithWrappedStore):
    """Ends a durable subscription only in memory."""

    wrapper = never_removing_from(SUBSCRIPTIONS)


class ScheduleFiresAgain(WithWrappedStore):
    """Leaves a released message in the schedule, for the next master to release again."""

    wrapper = never_removing_from(SCHEDULE)
