"""Bugs in how much of a large or varied store a new master finds."""

from dataclasses import replace
from itertools import accumulate, chain, islice

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.core.recovery import Inheritance
from onemaster.broker_ref.stores.contract import Store

_PAGE_ENTRIES = 20_000
_PAGE_SUBSCRIPTIONS = 512
_WINDOW_BYTES = 32 * 1024 * 1024


class SkipsAnEntryAtEachPage(Assembly):
    """Begins each further page of 20,000 entries one too late."""

    def inherit(self, store: Store) -> Inheritance:
        inheritance = super().inherit(store)
        mailboxes = inheritance.contents.mailboxes
        skipped = set(sorted(chain(*mailboxes.values()))[_PAGE_ENTRIES::_PAGE_ENTRIES])
        for ids in mailboxes.values():
            ids[:] = (entry for entry in ids if entry not in skipped)
        return inheritance


class RecoversOneWindowOfBytes(Assembly):
    """Reads each queue until it has 32 MiB, and no more."""

    def inherit(self, store: Store) -> Inheritance:
        inheritance = super().inherit(store)
        for ids in inheritance.contents.mailboxes.values():
            totals = accumulate(len(store.read([entry])[entry] or b"") for entry in ids)
            del ids[sum(total <= _WINDOW_BYTES for total in totals) :]
        return inheritance


class RecoversOnePageOfSubscriptions(Assembly):
    """Reads the first 512 durable subscriptions, and no more."""

    def inherit(self, store: Store) -> Inheritance:
        inheritance = super().inherit(store)
        first = islice(inheritance.subscriptions.items(), _PAGE_SUBSCRIPTIONS)
        return replace(inheritance, subscriptions=dict(first))


class RecoversSubscriptionsByName(Assembly):
    """Of several clients' subscriptions with one name, recovers only the last."""

    def inherit(self, store: Store) -> Inheritance:
        inheritance = super().inherit(store)
        by_name = {each.name: (entry, each) for entry, each in inheritance.subscriptions.items()}
        return replace(inheritance, subscriptions=dict(by_name.values()))


class DropsOverdueSchedules(Assembly):
    """Takes a scheduled message whose moment has passed for one that was released."""

    def inherit(self, store: Store) -> Inheritance:
        inheritance = super().inherit(store)
        contents, now = inheritance.contents, store.clock.earliest()
        contents.schedule = {entry: due for entry, due in contents.schedule.items() if due > now}
        return inheritance


class DelaysOverflow(Assembly):
    """Recovers the time that is left to wait as a signed 32-bit number."""

    def inherit(self, store: Store) -> Inheritance:
        inheritance = super().inherit(store)
        contents, now = inheritance.contents, store.clock.earliest()
        for entry, due in contents.schedule.items():
            contents.schedule[entry] = now + (due - now + 2**31) % 2**32 - 2**31
        return inheritance
