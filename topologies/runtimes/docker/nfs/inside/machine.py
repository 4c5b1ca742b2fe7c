"""A node's container: plugs a guest into its network, and becomes that guest's kernel."""

import os

from onemaster.topologies.runtimes.docker.nfs.inside.orders import run
from onemaster.topologies.runtimes.docker.nfs.inside.places import HOME, PACKAGE, read_settings


def main() -> None:
    settings = read_settings()
    user, group = settings["owner"]
    wiring = (
        f"tuntap add tap0 mode tap user {user}",
        "link add br0 up type bridge",
        "address flush dev eth0",
        "link set eth0 master br0",
        "link set tap0 master br0 up",
    )
    run("ip", "-batch", "-", given="\n".join(wiring))
    os.chmod("/dev/net/tun", 0o666)  # the container's own copy
    # The kernel needs no privilege, and what it writes in the scratch folder must be the user's to remove.
    os.setgid(group)
    os.setuid(user)
    arguments = (
        f"mem={settings['megabytes']}M rootfstype=hostfs rootflags=/ rw uml_dir=/dev/shm",
        "quiet con=null ssl=null con0=null,fd:1",
        # Without gro, locks work and large reads stall.
        f"vec0:transport=tap,ifname=tap0,depth=128,gro=1,mac={settings['mac']}",
        f"PYTHONPATH={HOME} PATH=/usr/sbin:/usr/bin:/sbin:/bin",
        f"init=/usr/bin/python3 -- -BS -m {PACKAGE}.guest",
    )
    os.execvp("linux.uml", ["linux.uml", *" ".join(arguments).split()])


if __name__ == "__main__":
    main()
