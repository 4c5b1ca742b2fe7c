"""What shared-nfs needs, beyond a Docker engine."""

import os
import tempfile

from onemaster.core.errors import SetupError
from onemaster.topologies.contracts.driver import Software
from onemaster.topologies.contracts.layout import Layout, Volume
from onemaster.topologies.runtimes.docker.images.recipes import IMAGE_FILES, PLATFORMS, Recipe
from onemaster.topologies.runtimes.docker.nfs.mount_options import conflict, version_of

TUN = "/dev/net/tun"

_PACKAGES = (
    *("nfs-ganesha", "nfs-ganesha-vfs", "nftables"),
    *("user-mode-linux", "kmod", "iproute2", "mount"),
    *("nfs-common", "rpcbind", "netbase", "python3"),
)


def nfs_recipe(software: Software) -> Recipe:
    """One image for the server and the hosts, which share most of their packages."""
    if software.image:
        raise SetupError(
            f"shared-nfs cannot run a broker from the image {software.image}, because each host boots from "
            "an image of onemaster's. Give the broker as a folder and a platform, or leave shared-nfs out."
        )
    extra = sorted(set(PLATFORMS[software.platform].packages) - set(_PACKAGES))
    name = f"nfs-{PLATFORMS[software.platform].name}" if extra else "nfs"
    return Recipe(name, (*_PACKAGES, *extra), IMAGE_FILES / "nfs")


def why_no_nfs(layout: Layout) -> str | None:
    """In words that follow the topology's name."""
    if (processor := os.uname().machine) != "x86_64":
        return f"needs an x86-64 machine for user-mode Linux, and this one is {processor}"
    if not os.path.exists(TUN):
        return f"needs {TUN} for its hosts' network: as root, run `modprobe tun`"
    if (scratch := os.path.realpath(tempfile.gettempdir())).split("/")[1] in ("dev", "run"):
        return f"needs a temporary folder that its hosts can see, and not {scratch}: set TMPDIR=/tmp"
    if layout.volume is Volume.LOCAL_LOCKS and version_of(layout.nfs) != "3":
        return "needs @layout(nfs_version=3) for local locks, because an NFSv4 mount ignores local_lock"
    return conflict(layout.nfs)
