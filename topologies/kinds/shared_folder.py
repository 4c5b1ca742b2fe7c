"""shared-file and shared-nfs: the nodes share one folder, and lock a file in it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.layout import nfs_lease
from onemaster.topologies.contracts.plan import NodePlan, Site
from onemaster.topologies.contracts.topology import Member, Timings, Topology

_TRAITS = frozenset({Trait.ONE_MASTER, Trait.LOCK, Trait.SHARED_FOLDER, Trait.JOURNAL})
_GUEST_SLOWNESS = 4  # a start is mostly system calls and page faults, which user-mode Linux emulates


class SharedFile(Topology):
    name = "shared-file"
    traits = _TRAITS | {Trait.LOCAL_FOLDER, Trait.BREAKABLE_DISK, Trait.STEPPABLE_CLOCKS}

    def lay_out(self, site: Site, plans: Sequence[NodePlan]) -> list[NodePlan]:
        if site.layout.private_scheduler:
            plans = [replace(plan, scheduler_folder=plan.private_folder / "scheduler") for plan in plans]
        return [replace(plan, data_folder=site.shared_folder()) for plan in plans]

    def isolated(self, master: Member, *, asleep: bool) -> AbstractContextManager[None] | None:
        return None


class SharedNfs(SharedFile):
    name = "shared-nfs"
    traits = _TRAITS | {Trait.NFS, Trait.STORE_LINK}
    runtime = "docker"

    def bounds(self, timings: Timings) -> Timings:
        # The server counts in whole seconds, and looks for ended leases twice in each.
        silence = 1.5 * nfs_lease(timings.scale) + 1
        return replace(timings, silence=silence, startup=_GUEST_SLOWNESS * timings.startup)

    def isolated(self, master: Member, *, asleep: bool) -> AbstractContextManager[None]:
        return master.store_link.blackholed()  # a paused master's kernel renews its lease


SHARED_FILE, SHARED_NFS = SharedFile(), SharedNfs()
