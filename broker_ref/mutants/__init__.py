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
        Mutant("receipt-before-write", "lease-db", "FAIL-1", "no_loss", "receipts"),
        Mutant("no-fsync", "shared-file", "MSG-7", "no_loss", "files"),
        Mutant("delivery-counts-as-ack", "lease-db", "MSG-1", "no_loss", "sessions"),
        Mutant("acks-not-stored", "lease-db", "MSG-2", "no_duplicates", "storage"),
        Mutant("commits-one-by-one", "lease-db", "MSG-3", "atomic_transactions", "sessions"),
        Mutant("recovers-open-transactions", "lease-db", "MSG-3", "no_phantoms", "sessions"),
        Mutant("forgets-durable-subscriptions", "lease-db", "MSG-4", "no_loss", "storage"),
        Mutant("schedules-in-memory", "lease-db", "MSG-5", "no_loss", "storage"),
        Mutant("recovers-out-of-order", "lease-db", "MSG-6", "ordered", "storage"),
        Mutant("truncates-large-bodies", "lease-db", "MSG-6", "intact", "storage"),
        Mutant("skips-an-entry-at-each-page", "shared-file", "MSG-10", "no_loss", "recovery"),
        Mutant("recovers-one-window-of-bytes", "shared-file", "MSG-10", "no_loss", "recovery"),
        Mutant("recovers-one-page-of-subscriptions", "shared-file", "MSG-10", "no_loss", "recovery"),
        Mutant("transactions-add-up", "shared-file", "MSG-10", "keeps_role", "transactions"),
        Mutant("compaction-keeps-only-queues", "shared-file", "MSG-11", "no_loss", "compaction"),
        Mutant("compaction-undoes-acks", "shared-file", "MSG-11", "no_duplicates", "compaction"),
        Mutant("ack-covers-earlier-ones", "shared-file", "MSG-12", "no_loss", "acks"),
        Mutant("cumulative-ack-stores-one", "shared-file", "MSG-12", "no_duplicates", "acks"),
        Mutant("rival-inherits-only-in-memory", "shared-file", "MSG-12", "no_loss", "acks"),
        Mutant("abort-stores-sends", "shared-file", "MSG-13", "no_phantoms", "transactions"),
        Mutant("commit-follows-a-transient", "shared-file", "MSG-13", "no_loss", "transactions"),
        Mutant("abort-stores-acks", "shared-file", "MSG-13", "atomic_transactions", "transactions"),
        Mutant(
            "commit-stores-one-destination", "shared-file", "MSG-13", "atomic_transactions", "transactions"
        ),
        Mutant("recovers-subscriptions-by-name", "shared-file", "MSG-14", "no_loss", "recovery"),
        Mutant("subscriber-acks-not-stored", "shared-file", "MSG-14", "no_duplicates", "acks"),
        Mutant("subscriber-keeps-only-last-ack", "shared-file", "MSG-14", "no_loss", "acks"),
        Mutant("unsubscribe-not-stored", "shared-file", "MSG-14", "only_while_subscribed", "removals"),
        Mutant("dead-letter-keeps-original", "shared-file", "MSG-15", "dead_letters", "dead_letters"),
        Mutant("dead-letters-not-stored", "shared-file", "MSG-15", "no_loss", "dead_letters"),
        Mutant("redelivery-counts-as-rejection", "shared-file", "MSG-15", "dead_letters", "dead_letters"),
        Mutant("rejection-ignores-its-transaction", "shared-file", "MSG-15", "dead_letters", "dead_letters"),
        Mutant("cumulative-rejection-acks-the-rest", "shared-file", "MSG-15", "no_loss", "dead_letters"),
        Mutant("expiry-overflows", "shared-file", "MSG-16", "dead_letters", "contents"),
        Mutant("expiry-not-stored", "shared-file", "MSG-16", "dead_letters", "contents"),
        Mutant("schedule-fires-again", "shared-file", "MSG-17", "no_duplicates", "removals"),
        Mutant("drops-overdue-schedules", "shared-file", "MSG-17", "no_loss", "recovery"),
        Mutant("delays-overflow", "shared-file", "MSG-17", "not_early", "recovery"),
        Mutant("stores-headers-in-latin1", "shared-file", "MSG-18", "headers_intact", "contents"),
        Mutant("skips-empty-bodies", "shared-file", "MSG-18", "no_loss", "contents"),
        Mutant("folds-queue-names", "shared-file", "MSG-18", "no_loss", "contents"),
        Mutant("ack-receipt-before-write", "lease-db", "MSG-19", "no_duplicates", "receipts"),
        Mutant("commit-receipt-before-write", "lease-db", "MSG-19", "no_loss", "receipts"),
        Mutant("subscribe-receipt-before-write", "lease-db", "MSG-19", "no_loss", "receipts"),
        Mutant("expects-whole-headers", "lease-db", "MSG-20", "keeps_role", "sessions"),
        Mutant("slave-accepts-clients", "lease-db", "ROLE-2", "slave_closed", "roles"),
        Mutant("slave-gives-up", "lease-db", "FAIL-4", "takes_over", "roles"),
        Mutant("gives-up-at-the-start", "lease-db", "FAIL-4", "takes_over", "roles"),
        Mutant("frees-its-successors-lease", "lease-db", "FAIL-7", "keeps_role", "successions"),
        Mutant("removes-its-successors-lock-file", "shared-file", "FAIL-7", "keeps_role", "successions"),
        Mutant("remembers-its-first-term", "lease-db", "FAIL-8", "no_loss", "successions"),
        Mutant("keeps-its-first-epoch", "shared-file", "FAIL-8", "no_loss", "successions"),
        Mutant("keeps-its-old-clients", "lease-db", "FAIL-8", "steps_down", "successions"),
        Mutant("deadline-on-wall-clock", "lease-db", "CLOCK-1", "keeps_role", "clocks"),
        Mutant("compares-clocks-once", "lease-db", "CLOCK-2", "keeps_role", "clocks"),
        Mutant("schedules-on-wall-clock", "shared-file", "CLOCK-3", "not_early", "clocks"),
        Mutant("keeps-a-torn-tail", "shared-file", "DISK-1", "no_loss", "disks"),
        Mutant("never-syncs-a-folder", "shared-file", "DISK-2", "no_loss", "disks"),
        Mutant("unreadable-means-consumed", "shared-file", "DISK-3", "no_loss", "disks"),
        Mutant("skips-unreadable-segments", "shared-file", "DISK-3", "no_loss", "disks"),
        Mutant("tires-of-a-slow-sync", "shared-file", "DISK-4", "withholds_receipts", "disks"),
        Mutant("names-an-unsynced-segment", "shared-file", "DISK-5", "takes_over", "disks"),
        Mutant("trusts-a-short-write", "shared-file", "DISK-6", "takes_over", "disks"),
        Mutant("stops-at-a-damaged-record", "shared-file", "DISK-7", "no_loss", "disks"),
        Mutant("never-rechecks-lock-file", "shared-file", "FILE-1", "single_master", "files"),
        Mutant("waits-when-told-to-fail", "shared-file", "FILE-6", "exits", "roles"),
        Mutant("locks-only-the-lock-file", "shared-nfs", "NFS-3", "single_master", "files"),
        Mutant("copy-misses-changes", "pure-master-slave", "PURE-12", "no_loss", "pairs"),
        Mutant("copy-holds-only-queues", "pure-master-slave", "PURE-12", "no_loss", "pairs"),
        Mutant("beats-only-by-writing", "pure-master-slave", "ROLE-5", "single_master", "pairs"),
        Mutant("replicates-after-receipt", "pure-master-slave", "PURE-1", "no_loss", "pairs"),
        Mutant("takes-over-when-told-to-stop", "pure-master-slave", "PURE-2", "slave_closed", "pairs"),
        Mutant("outlives-its-slave", "pure-master-slave", "PURE-4", "steps_down", "pairs"),
        Mutant("copies-to-two-slaves", "pure-master-slave", "PURE-6", "slave_closed", "pairs"),
    )
}
