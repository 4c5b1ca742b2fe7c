"""One node's machine: a user-mode Linux kernel in a container, with the NFS volume mounted."""

import os
from dataclasses import dataclass
from ipaddress import IPv4Interface
from pathlib import Path
from typing import Any

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.driver import Platform, Software
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.runtimes.docker.engine.container import ContainerSpec
from onemaster.topologies.runtimes.docker.engine.network import Network
from onemaster.topologies.runtimes.docker.images.software import folders_of
from onemaster.topologies.runtimes.docker.nfs.agent import PATIENCE_SECONDS, Agent, bind, program
from onemaster.topologies.runtimes.docker.nfs.inside.places import BROKER_LOG
from onemaster.topologies.runtimes.docker.nfs.mount_options import FLAG, options_for, version_of
from onemaster.topologies.runtimes.docker.nfs.needs import TUN

# Taken from this machine only as the guest touches it.
_MEGABYTES = {Platform.PYTHON: 512, Platform.JAVA: 1536, Platform.SHELL: 1024}


@dataclass(frozen=True)
class NfsPlan:
    """What the machines of one scenario have in common."""

    image: str
    network: Network
    server: str
    software: Software
    layout: Layout
    scratch: Path
    logs: Path

    @property
    def mount_point(self) -> Path:
        return self.scratch / "shared"


class Machine:
    def __init__(self, name: str, interface: IPv4Interface, nfs_plan: NfsPlan) -> None:
        """Begins to boot it. The guest has an address of its own, which a restart cannot change."""
        self.name = name
        self.address = str(interface.ip)
        self.folder = nfs_plan.scratch / name
        self.broker_log = nfs_plan.logs / f"{name}.log"
        self.exit_file = self.folder / "exit-code"
        self._nfs_plan = nfs_plan
        self._log = nfs_plan.logs / f"{name}-host.log"
        self.folder.mkdir()
        self.broker_log.touch()
        megabytes = _MEGABYTES[nfs_plan.software.platform]
        settings = {
            "name": name,
            "address": str(interface),
            "mac": f"02:00:{interface.ip.packed.hex(':')}",
            "megabytes": megabytes,
            "owner": [os.geteuid(), os.getegid()],
            "server": nfs_plan.server,
            "folder": str(nfs_plan.mount_point),
            "exit_file": str(self.exit_file),
        }
        spec = ContainerSpec(
            name,
            nfs_plan.image,
            program("machine"),
            nfs_plan.network,
            writable=[self.folder, nfs_plan.mount_point],
            read_only=folders_of(nfs_plan.software),
            options={
                "cap_add": ["NET_ADMIN"],
                "devices": [TUN],
                "tmpfs": {"/dev/shm": f"rw,exec,size={megabytes + 64}m"},  # the guest's memory
                "mounts": [bind(self.broker_log.resolve(), BROKER_LOG, writable=True)],
            },
        )
        self._agent = Agent(spec, settings, nfs_plan.scratch)
        self.container = self._agent.container

    @property
    def powered(self) -> bool:
        return self.container.running

    def finish_booting(self) -> None:
        self._agent.await_ready(self.address)
        layout = self._nfs_plan.layout
        options, version = options_for(layout), version_of(layout.nfs)
        lasting_folder = str(self.folder / "statd") if version == "3" else None
        try:
            in_force = self.order("mount", options=options, lasting_folder=lasting_folder)
        except HarnessError as error:
            advice = f" Check {FLAG}: the options were {options}." if layout.nfs.options else ""
            raise HarnessError(f"{error}.{advice}") from error
        with self._log.open("a") as log:
            log.write(f"mounted with {in_force}\n")

    def power_on(self) -> None:
        self.container.restart()
        self.finish_booting()

    def power_off(self) -> None:
        self.container.kill()

    def await_server(self) -> None:
        """Until then the outage goes on, and no delay is the broker's."""
        if self.powered:
            self.order("reach", seconds=PATIENCE_SECONDS)
            self.order("await_blocked_calls", seconds=PATIENCE_SECONDS)

    def order(self, name: str, **arguments: object) -> Any:
        return self._agent.order(name, **arguments)

    def close(self) -> None:
        self._agent.close(self._log)
