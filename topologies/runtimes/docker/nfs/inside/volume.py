"""A guest's mount of the NFS volume, and what the harness does to the files on it."""

import fcntl
import os
import signal
import socket
from collections.abc import Callable

from onemaster.topologies.runtimes.docker.nfs.inside.orders import Failure, run, wait_until
from onemaster.topologies.runtimes.docker.nfs.inside.places import EXPORT, UNUSED_PORT


class Volume:
    def __init__(self, server: str, folder: str) -> None:
        self._server = server
        self._folder = folder
        self._covers: dict[str, int] = {}

    def orders(self) -> list[Callable[..., object]]:
        return [self.mount, self.reach, self.knock, self.remove, self.hold, self.is_awaited, self.release]

    def mount(self, options: str, lasting_folder: str | None) -> str:
        """Returns the options in force. NFSv3 needs a folder that outlasts the host, to list its servers."""
        if lasting_folder:
            for name in ("sm", "sm.bak"):
                os.makedirs(f"{lasting_folder}/{name}", exist_ok=True)
            run("modprobe", "nfsv3")
            run("rpcbind")
            # As at any boot: the server must drop the locks that this host held before.
            run("sm-notify", "-d", "-m", "1", "-P", lasting_folder)
            run("rpc.statd", "--no-notify", "-P", lasting_folder)
        else:
            run("modprobe", "nfsv4")
        source = f"{self._server}:{EXPORT}"
        run("mount.nfs", source, self._folder, "-n", "-o", f"{options},retry=1")
        with open("/proc/mounts") as mounts:
            return next(line.split()[3] for line in mounts if line.startswith(source))

    def reach(self, seconds: float) -> None:
        """Wait until the server answers through the mount. No cache holds a file system's free space."""

        def answered() -> bool:
            try:
                return bool(os.statvfs(self._folder))
            except OSError:  # a soft mount gave up
                return False

        wait_until(answered, "the NFS server to answer", seconds)

    def knock(self) -> None:
        """Send the server one packet, which it answers with a reset."""
        with socket.socket() as caller:
            caller.setblocking(False)
            caller.connect_ex((self._server, UNUSED_PORT))

    def remove(self, path: str, replace: bool) -> None:
        if not replace:
            os.unlink(path)
            return
        with open(path, "rb") as original, open(f"{path}.substitute", "wb") as substitute:
            substitute.write(original.read())
        os.replace(substitute.name, path)

    def hold(self, spare: str) -> None:
        """Block every open() of the other files. NFS has no leases, so a local file covers each."""
        paths = [os.path.join(folder, name) for folder, _, names in os.walk(self._folder) for name in names]
        for number, path in enumerate(each for each in paths if each != spare):
            cover = f"/run/cover-{number}"
            with open(cover, "wb") as file:
                file.truncate(os.path.getsize(path))
            run("mount", "--bind", "--no-mtab", cover, path)
            self._covers[path] = descriptor = os.open(cover, os.O_RDONLY)
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # ignored, unlike the default
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        if not self._covers:
            raise Failure("the store has no file to hold, so recovery cannot be caught")

    def is_awaited(self) -> bool:
        return any(fcntl.fcntl(each, fcntl.F_GETLEASE) != fcntl.F_WRLCK for each in self._covers.values())

    def release(self) -> None:
        while self._covers:
            path, descriptor = self._covers.popitem()
            run("umount", "--lazy", "--no-mtab", path)
            os.close(descriptor)
