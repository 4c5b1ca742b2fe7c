"""A guest's init: brings its network up, and then takes orders."""

import ctypes
import os
import socket

from onemaster.topologies.runtimes.docker.nfs.inside.broker import Broker
from onemaster.topologies.runtimes.docker.nfs.inside.orders import run, serve
from onemaster.topologies.runtimes.docker.nfs.inside.places import read_settings
from onemaster.topologies.runtimes.docker.nfs.inside.volume import Volume


def _mount(kind: str, place: str) -> None:
    """In this process, because starting another costs a guest a tenth of a second."""
    if ctypes.CDLL(None, use_errno=True).mount(kind.encode(), place.encode(), kind.encode(), 0, None):
        raise OSError(ctypes.get_errno(), f"cannot mount {place}")


def main() -> None:
    settings = read_settings()
    _mount("proc", "/proc")
    _mount("tmpfs", "/run")
    os.mkdir("/run/rpcbind")
    socket.sethostname(settings["name"])  # an NFS server knows its clients by this
    wiring = ("link set lo up", f"address add {settings['address']} dev vec0", "link set vec0 up")
    run("ip", "-batch", "-", given="\n".join(wiring))
    broker, volume = Broker(settings["exit_file"]), Volume(settings["server"], settings["folder"])
    serve(settings["secret"], [*broker.orders(), *volume.orders()])


if __name__ == "__main__":
    main()
