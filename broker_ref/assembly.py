"""Pairs a locker with a store, as the settings ask. Each is imported only if it is used."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from onemaster.broker_ref.core.recovery import Inheritance, inherit
from onemaster.broker_ref.core.session import Session
from onemaster.broker_ref.lockers.contract import Grant, Locker
from onemaster.broker_ref.node import Node
from onemaster.broker_ref.server import Server
from onemaster.broker_ref.settings import Settings
from onemaster.broker_ref.stores.contract import Store
from onemaster.broker_ref.term import Term

EndTerm = Callable[[Exception], None]
Part = TypeVar("Part")


class Assembly:
    node_type: type[Node] = Node
    server_type: type[Server] = Server
    session_type: type[Session] = Session
    term_type: type[Term] = Term

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def locker(self) -> Locker:
        if self.settings.locker == "lease":
            return self.lease_locker()
        if self.settings.locker == "row":
            return self.row_locker()
        if self.settings.master_connector_uri:
            from onemaster.broker_ref.replication.slave import Follower

            return Follower(self.settings, self.file_locker())
        return self.file_locker()

    def store(self, grant: Grant, end_term: EndTerm) -> Store:
        directory = self.settings.data_directory
        if directory is None:
            return self.mysql_store(grant.epoch)
        if self.settings.replication_listen:
            return self.replicated_store(end_term)
        if self.settings.scheduler_directory:
            from onemaster.broker_ref.stores.scheduler import SeparateScheduler

            scheduler = self.journal(self.settings.scheduler_directory / "scheduler")
            return SeparateScheduler(self.journal(directory, grant.segment), scheduler)
        return self.journal(directory, grant.segment)

    def inherit(self, store: Store) -> Inheritance:
        return inherit(store)

    def lease_locker(self) -> Locker:
        from onemaster.broker_ref.lockers.lease import LeaseLocker

        return self.on_engine(LeaseLocker)(self.settings)

    def row_locker(self) -> Locker:
        from onemaster.broker_ref.lockers.row import RowLocker

        return self.on_engine(RowLocker)(self.settings)

    def file_locker(self) -> Locker:
        from onemaster.broker_ref.lockers.file import FileLocker

        return FileLocker(self.settings)

    def mysql_store(self, epoch: int) -> Store:
        from onemaster.broker_ref.stores.mysql import MySqlStore

        return self.on_engine(MySqlStore)(self.settings, epoch)

    def on_engine(self, part: type[Part]) -> type[Part]:
        """A locker or a store that was written for MySQL, as it runs on the database of `dataSource`."""
        if not (self.settings.data_source and self.settings.data_source.engine == "postgresql"):
            return part
        from onemaster.broker_ref.postgresql.porting import ported

        return ported(part)

    def journal(self, directory: Path, locked_segment: int | None = None) -> Store:
        from onemaster.broker_ref.stores.journal import Journal

        return Journal(directory, self.settings.journal_max_file_length, locked_segment)

    def replicated_store(self, end_term: EndTerm) -> Store:
        from onemaster.broker_ref.replication.master import ReplicatedStore

        return ReplicatedStore(self.settings, end_term)
