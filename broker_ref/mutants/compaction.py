"""Bugs in how the journal gets rid of its old segments."""

from collections.abc import Sequence
from pathlib import Path

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.stores.contract import Operation, Put, Store
from onemaster.broker_ref.stores.journal import Journal


class _WithJournal(Assembly):
    journal_type: type[Journal]

    def journal(self, directory: Path, locked_segment: int | None = None) -> Store:
        return self.journal_type(directory, self.settings.journal_max_file_length, locked_segment)


class _QueuesOnlyJournal(Journal):
    def _entries_to_move(self) -> list[Operation]:
        moved = super()._entries_to_move()
        left = [each for each in moved if isinstance(each, Put) and not each.mailbox.startswith("/queue/")]
        self.index.apply([(each.id, None, 0, 0, 0) for each in left], 0)
        return [each for each in moved if each not in left]


class CompactionKeepsOnlyQueues(_WithJournal):
    """Leaves subscriptions, their messages and the schedule behind in a segment that it removes."""

    journal_type = _QueuesOnlyJournal


class _MovesLastJournal(Journal):
    def write(self, operations: Sequence[Operation]) -> None:
        super().write([*operations, *(super()._entries_to_move() if self._sealed else ())])

    def _entries_to_move(self) -> list[Operation]:
        return []


class CompactionUndoesAcks(_WithJournal):
    """Writes the entries that it moves after the removals that come with them."""

    journal_type = _MovesLastJournal
