"""db-lock and lease-db: the nodes share one database, which also holds their lock."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.plan import STORE, Ends, NodePlan, Site
from onemaster.topologies.contracts.topology import Member, Timings, Topology

_TRAITS = frozenset(
    {Trait.ONE_MASTER, Trait.LOCK, Trait.DATABASE, Trait.STORE_LINK, Trait.WRITE_LINK, Trait.STEPPABLE_CLOCKS}
)


class DbLock(Topology):
    name = "db-lock"
    traits = _TRAITS | {Trait.ROW_LOCK}

    def lay_out(self, site: Site, plans: Sequence[NodePlan]) -> list[NodePlan]:
        side = site.shared_folder()
        return [replace(plan, database=site.database_login(plan.name), side_folder=side) for plan in plans]

    def write_link(self, nodes: Sequence[str], master: str) -> Ends:
        return master, STORE

    def isolated(self, master: Member, *, asleep: bool) -> AbstractContextManager[None]:
        return master.paused() if asleep else master.store_link.cut()


class LeaseDb(DbLock):
    name = "lease-db"
    traits = _TRAITS | {Trait.LEASE}

    def handover(self, timings: Timings) -> float:
        return 2 * timings.lock_interval


DB_LOCK, LEASE_DB = DbLock(), LeaseDb()
