"""pure-master-slave: the first node copies each change to the second, and they share nothing."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from onemaster.core.waiting import poll
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.plan import Ends, NodePlan, Site
from onemaster.topologies.contracts.topology import Group, Member, N, Timings, Topology


class PurePair(Topology):
    name = "pure-master-slave"
    traits = frozenset({Trait.ONE_MASTER, Trait.PAIR, Trait.WRITE_LINK, Trait.JOURNAL})
    traits |= {Trait.BREAKABLE_DISK, Trait.STEPPABLE_CLOCKS}
    # Each ends the replication link, or brings back a master that knows of no takeover.
    hazards = frozenset({"store-cut", "store-blackhole", "bare-restart"})
    sizes = (2,)
    most_nodes = 2
    clients_begin_at_the_first = True

    def lay_out(self, site: Site, plans: Sequence[NodePlan]) -> list[NodePlan]:
        first, *slaves = (replace(plan, data_folder=site.own_folder(plan.name)) for plan in plans)
        port = site.new_address(first.name)
        slaves = [replace(plan, master=site.link((plan.name, first.name), port)) for plan in slaves]
        return [replace(first, replication=port), *slaves]

    def handover(self, timings: Timings) -> float:
        return timings.silence

    def write_link(self, nodes: Sequence[str], master: str) -> Ends:
        return nodes[1], nodes[0]

    def start(self, nodes: Sequence[Member]) -> None:
        super().start(nodes)
        for slave in nodes[1:2]:
            slave.await_in_sync()

    def restart(self, group: Group[N]) -> None:
        group.recover_from(group.last_master or group.nodes[0])

    def rejoin(self, group: Group[N], down: Sequence[N]) -> None:
        self.restart(group)

    def bring_back(self, group: Group[N], node: N, heal_the_rest: Callable[[], None]) -> None:
        """As an operator would: mend the rest, see whether the slave has taken over, and rebuild from it."""
        master, slave = group.nodes
        if master.running:
            return super().bring_back(group, node, heal_the_rest)
        heal_the_rest()
        if master.running:  # the slave was down too, and its heal has done this
            return None
        if slave.running and poll(slave.claims_the_role, group.timings.takeover, every=0.02):
            return group.recover_from(slave)
        return self.restart(group)


PURE = PurePair()
