"""replicated: each node keeps a copy in a store of its own, and they elect a leader over a network."""

from collections.abc import Sequence
from dataclasses import replace

from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.plan import NodePlan, Site
from onemaster.topologies.contracts.topology import Group, Member, N, Topology


class Replicated(Topology):
    name = "replicated"
    traits = frozenset({Trait.MESH})
    guarantees = ()
    sizes = (3, 3, 3, 5)
    only_for_its_brokers = True
    workers_per_core = 1.5

    def lay_out(self, site: Site, plans: Sequence[NodePlan]) -> list[NodePlan]:
        addresses = {plan.name: site.mesh_address(plan.name) for plan in plans}
        return [
            replace(
                plan,
                data_folder=site.own_folder(plan.name),
                replication=addresses[plan.name],
                members={name: address for name, address in addresses.items() if name != plan.name},
            )
            for plan in plans
        ]

    def start(self, nodes: Sequence[Member]) -> None:
        """None is awaited before all have begun, since each may wait for the others."""
        for node in nodes:
            node.launch()
        for node in nodes:
            node.await_up()

    def restart(self, group: Group[N]) -> None:
        """With one master, the first node would serve again from its own store, however stale."""
        if not group.has_one_master:
            return super().restart(group)
        group.recover_from(group.last_master or group.nodes[0])
        return group.start_together(*group.nodes[2:])


REPLICATED = Replicated()
