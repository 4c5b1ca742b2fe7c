"""Which images a run needs."""

from onemaster.topologies.contracts.driver import Software
from onemaster.topologies.contracts.topology import SHARED_NFS, Store, Topology
from onemaster.topologies.runtimes.docker.images.recipes import MARIADB, PLATFORMS, SWITCHBOARD, Recipe
from onemaster.topologies.runtimes.docker.nfs.needs import nfs_recipe


def recipes_for(topology: Topology, software: Software) -> list[Recipe]:
    if topology is SHARED_NFS:
        return [nfs_recipe(software)]
    recipes = [SWITCHBOARD]
    if software.image is None:
        recipes.append(PLATFORMS[software.platform])
    if topology.store is Store.DATABASE:
        recipes.append(MARIADB)
    return recipes
