"""Planted bugs. Each is an Assembly that swaps a part, and the suite must catch every one."""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from onemaster.broker_ref.assembly import Assembly

__all__ = ["MUTANTS", "Mutant"]


class Mutant(NamedTuple):
    name: str
    topology: str
    requirement: str
    check: str
    module: str

    def describe(self) -> dict[str, str]:
        return {
            "name": self.name,
            "topology": self.topology,
            "requirement": self.requirement,
            "check": self.check,
        }

    def assembly_type(self) -> "type[Assembly]":
        """The class in `module` that is named after the mutant."""
        module = importlib.import_module(f"{__name__}.{self.module}")
        found: type[Assembly] = getattr(module, self.name.title().replace("-", ""))
        return found


MUTANTS: Mapping[str, Mutant] = {
    mutant.name: mutant
    for mutant in (
        Mutant("unfenced-row-lock", "db-lock", "DB-1", "single_master", "database_locks"),
        Mutant("unfenced-lease", "lease-db", "LEASE-2", "single_master", "database_locks"),
        Mutant("never-steps-down", "lease-db", "DB-3", "steps_down", "roles"),
        Mutant("lease-on-local-clock", "lease-db", "LEASE-3", "takes_over", "database_locks"),
        Mutant("renews-by-name", "lease-db", "LEASE-5", "single_master", "database_locks"),
        Mutant("receipt-before-write", "lease-db", "FAIL-1", "no_loss", "sessions"),
        Mutant("no-fsync", "shared-file", "MSG-7", "no_loss", "files"),
        Mutant("delivery-counts-as-ack", "lease-db", "MSG-1", "no_loss", "sessions"),
        Mutant("acks-not-stored", "lease-db", "MSG-2", "no_duplicates", "storage"),
        Mutant("commits-one-by-one", "lease-db", "MSG-3", "atomic_transactions", "sessions"),
        Mutant("recovers-open-transactions", "lease-db", "MSG-3", "no_phantoms", "sessions"),
        Mutant("forgets-durable-subscriptions", "lease-db", "MSG-4", "no_loss", "storage"),
        Mutant("schedules-in-memory", "lease-db", "MSG-5", "no_loss", "storage"),
        Mutant("recovers-out-of-order", "lease-db", "MSG-6", "ordered", "storage"),
        Mutant("truncates-large-bodies", "lease-db", "MSG-6", "intact", "storage"),
        Mutant("slave-accepts-clients", "lease-db", "ROLE-2", "slave_closed", "roles"),
        Mutant("slave-gives-up", "lease-db", "FAIL-4", "takes_over", "roles"),
        Mutant("never-rechecks-lock-file", "shared-file", "FILE-1", "single_master", "files"),
        Mutant("locks-only-the-lock-file", "shared-nfs", "NFS-3", "single_master", "files"),
        Mutant("replicates-after-receipt", "pure-master-slave", "PURE-1", "no_loss", "pairs"),
        Mutant("takes-over-when-told-to-stop", "pure-master-slave", "PURE-2", "slave_closed", "pairs"),
        Mutant("outlives-its-slave", "pure-master-slave", "PURE-4", "steps_down", "pairs"),
    )
}
