"""Which images a run needs."""

from onemaster.topologies.contracts.driver import Software
from onemaster.topologies.contracts.features import Trait
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.databases import DATABASES
from onemaster.topologies.runtimes.docker.images.recipes import (
    PLATFORMS,
    SWITCHBOARD,
    Recipe,
    database_recipe,
)
from onemaster.topologies.runtimes.docker.nfs.needs import nfs_recipe


def recipes_for(topology: Topology, software: Software, database: str) -> list[Recipe]:
    if topology.has(Trait.NFS):
        return [nfs_recipe(software)]
    recipes = [SWITCHBOARD]
    if software.image is None:
        recipes.append(PLATFORMS[software.platform])
    if topology.has(Trait.DATABASE):
        recipes.append(database_recipe(DATABASES[database]))
    return recipes
