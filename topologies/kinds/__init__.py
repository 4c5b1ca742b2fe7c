"""The topologies, a module for each sort of store."""

from onemaster.core.plugins import Registry
from onemaster.topologies.contracts.topology import Topology
from onemaster.topologies.kinds.pure_pair import PURE
from onemaster.topologies.kinds.replicated import REPLICATED
from onemaster.topologies.kinds.shared_database import DB_LOCK, LEASE_DB
from onemaster.topologies.kinds.shared_folder import SHARED_FILE, SHARED_NFS

_BUILT_IN = (LEASE_DB, DB_LOCK, SHARED_FILE, SHARED_NFS, PURE, REPLICATED)
TOPOLOGIES = Registry[Topology]("topologies", lambda: _BUILT_IN)
DEFAULT_TOPOLOGY: Topology = LEASE_DB
