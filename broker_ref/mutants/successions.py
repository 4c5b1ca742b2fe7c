"""Bugs of a master that was deposed, and lives on."""

from copy import deepcopy
from dataclasses import replace

from onemaster.broker_ref.assembly import Assembly
from onemaster.broker_ref.core.recovery import Inheritance
from onemaster.broker_ref.lockers.contract import Locker
from onemaster.broker_ref.lockers.lease import LeaseLocker
from onemaster.broker_ref.node import Node
from onemaster.broker_ref.server import Server
from onemaster.broker_ref.stores import layout
from onemaster.broker_ref.stores.contract import Store


class _CarelessLease(LeaseLocker):
    _has_held = False

    def keep_alive(self) -> float:
        self._has_held = True
        return super().keep_alive()

    def release(self) -> None:
        if self._has_held:
            self.database.execute("UPDATE onemaster_lease SET holder = '', expires = 0")
        self.database.close()


class FreesItsSuccessorsLease(Assembly):
    """As it stops, clears the lease if it has ever held it, whoever holds it now."""

    def lease_locker(self) -> Locker:
        return self.on_engine(_CarelessLease)(self.settings)


class _TidyNode(Node):
    async def _release(self) -> None:
        if self._was_master and self.settings.data_directory:
            (self.settings.data_directory / layout.LOCK).unlink(missing_ok=True)
        await super()._release()


class RemovesItsSuccessorsLockFile(Assembly):
    """As it stops, removes the lock file if it has ever been master, as in AMQ-5568."""

    node_type = _TidyNode


class _WithAFirstTerm(Assembly):
    _first: Inheritance | None = None

    def inherit(self, store: Store) -> Inheritance:
        found = super().inherit(store)
        if self._first is None:
            self._first = deepcopy(found)
            return found
        return self.confuse(found, deepcopy(self._first))

    def confuse(self, found: Inheritance, first: Inheritance) -> Inheritance:
        raise NotImplementedError


class RemembersItsFirstTerm(_WithAFirstTerm):
    """Lists the store's messages only once in a process."""

    def confuse(self, found: Inheritance, first: Inheritance) -> Inheritance:
        return replace(found, contents=replace(found.contents, mailboxes=first.contents.mailboxes))


class KeepsItsFirstEpoch(_WithAFirstTerm):
    """Numbers every term's messages as it did the first's, so new ones replace old ones."""

    def confuse(self, found: Inheritance, first: Inheritance) -> Inheritance:
        return replace(found, contents=replace(found.contents, epoch=first.contents.epoch))


class _ClingingServer(Server):
    def close(self) -> None:
        if self._listener:
            self._listener.close()


class KeepsItsOldClients(Assembly):
    """As it steps down, closes its port and leaves its clients' connections open."""

    server_type = _ClingingServer
