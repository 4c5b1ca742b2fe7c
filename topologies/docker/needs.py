"""Which images a run needs."""

from onemaster.topologies.catalog import SHARED_NFS, Store, Topology
from onemaster.topologies.docker.nfs.needs import nfs_recipe
from onemaster.topologies.docker.recipes import MARIADB, PLATFORMS, SWITCHBOARD, Recipe
from onemaster.topologies.drivers.driver import Software


def recipes_for(topology: Topology, software: Software) -> list[Recipe]:
    if topology is SHARED_NFS:
        return [nfs_recipe(software)]
    recipes = [SWITCHBOARD]
    if software.image is None:
        recipes.append(PLATFORMS[software.platform])
    if topology.store is Store.DATABASE:
        recipes.append(MARIADB)
    return recipes
