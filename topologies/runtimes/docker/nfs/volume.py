"""The faults of the NFS volume: a host's death, and the server's."""

from collections.abc import Mapping

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.ports import accepts_connections
from onemaster.topologies.contracts.runtime import Host
from onemaster.topologies.runtimes.docker.nfs.agent import Agent
from onemaster.topologies.runtimes.docker.nfs.host import NfsHost


class ExportedVolume:
    def __init__(self, server: Agent, hosts: Mapping[str, NfsHost]) -> None:
        self._server = server
        self._hosts = hosts

    def power_off(self, host: Host) -> None:
        self._hosts[host.name].power_off()

    def kill_server(self) -> None:
        self._server.order("kill")
        if any(accepts_connections(host.store_link.address) for host in self._hosts.values()):
            raise HarnessError("the NFS server was killed, but still accepts connections")

    def start_server(self) -> None:
        self._server.order("start")
        for host in self._hosts.values():
            host.machine.await_server()
