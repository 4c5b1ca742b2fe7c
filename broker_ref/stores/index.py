"""Where each live entry is in the journal."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from onemaster.broker_ref.stores.contract import SCHEDULE, Contents
from onemaster.broker_ref.stores.encoding import Placed

_WORD = 2**32 - 1
_MOST_OVERHEAD = 320  # of an entry on disk. Too low a figure would make compaction chase its own tail.


class Location(NamedTuple):
    mailbox: str
    due: int
    segment: int
    offset: int
    length: int


class Index:
    """One packed integer for each entry: a million tuples would take three times the memory."""

    def __init__(self) -> None:
        self.live_in: Counter[int] = Counter()
        self.live_bytes = 0
        self._places: dict[int, int] = {}  # id -> mailbox, segment, offset and length, 32 bits each
        self._dues: dict[int, int] = {}
        self._mailbox_numbers: dict[bytes, int] = {}
        self._mailboxes: list[str] = []

    def apply(self, operations: Iterable[Placed], segment: int, base: int = 0) -> None:
        places, added, added_bytes = self._places, 0, 0
        for entry, mailbox, due, offset, length in operations:
            if entry in places:
                self._forget(entry)
            if mailbox is None:
                continue
            number = self._mailbox_numbers.get(mailbox)
            if number is None:
                number = self._mailbox_numbers[mailbox] = len(self._mailboxes)
                self._mailboxes.append(mailbox.decode())
            places[entry] = (number << 32 | segment) << 64 | (base + offset) << 32 | length
            if due:
                self._dues[entry] = due
            added += 1
            added_bytes += length + _MOST_OVERHEAD
        self.live_in[segment] += added
        self.live_bytes += added_bytes

    def find(self, entry: int) -> Location | None:
        place = self._places.get(entry)
        if place is None:
            return None
        mailbox, due = self._mailboxes[place >> 96], self._dues.get(entry, 0)
        return Location(mailbox, due, place >> 64 & _WORD, place >> 32 & _WORD, place & _WORD)

    def ids(self) -> list[int]:
        return list(self._places)

    def ids_in(self, segment: int) -> list[int]:
        return [entry for entry, place in self._places.items() if place >> 64 & _WORD == segment]

    def contents(self, epoch: int) -> Contents:
        ids_by_mailbox: list[list[int]] = [[] for _ in self._mailboxes]
        for entry, place in self._places.items():
            ids_by_mailbox[place >> 96].append(entry)
        mailboxes = {
            name: sorted(ids) for name, ids in zip(self._mailboxes, ids_by_mailbox, strict=True) if ids
        }
        schedule = {entry: self._dues.get(entry, 0) for entry in mailboxes.pop(SCHEDULE, [])}
        return Contents(epoch, mailboxes, schedule)

    def _forget(self, entry: int) -> None:
        place = self._places.pop(entry)
        self._dues.pop(entry, None)
        self.live_in[place >> 64 & _WORD] -= 1
        self.live_bytes -= (place & _WORD) + _MOST_OVERHEAD
