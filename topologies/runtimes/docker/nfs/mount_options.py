"""The user's NFS mount options: which are allowed, and what they come to with a scenario's needs."""

import re

from onemaster.core.errors import SetupError
from onemaster.topologies.contracts.layout import Layout, NfsMount, Volume

FLAG = "--nfs-mount-options"

# Only those of nfs(5) and mount(8) that change how the client behaves. The rest say where the server is,
# or what to mount, and would aim a host at something other than the scenario's own server.
_SWITCHES = (
    *("hard", "soft", "softerr", "softreval", "nosoftreval", "intr", "nointr", "sync", "async", "dirsync"),
    *("ac", "noac", "cto", "nocto", "lock", "nolock", "acl", "noacl", "rdirplus", "nordirplus"),
    *("sharecache", "nosharecache", "resvport", "noresvport", "tcp", "fg", "rw", "defaults", "_netdev"),
    *("atime", "noatime", "diratime", "nodiratime", "relatime", "nosuid", "nodev", "noexec", "nofail"),
)
_NUMBERS = (
    *("timeo", "retrans", "rsize", "wsize", "nconnect"),
    *("actimeo", "acregmin", "acregmax", "acdirmin", "acdirmax"),
)
_VERSIONS = ("3", "4", "4.0", "4.1", "4.2")
_CHOICES = {
    "vers": _VERSIONS,
    "nfsvers": _VERSIONS,
    "lookupcache": ("all", "none", "pos", "positive"),
    "local_lock": ("none", "all", "flock", "posix"),
    "proto": ("tcp",),
    "sec": ("sys",),
}
_DEFAULT_VERSIONS = {None: "4.1", 4: "4.1", 3: "3"}


def parse_mount_options(text: str) -> tuple[str, ...]:
    options = tuple(part.strip() for part in text.split(","))
    for option in options:
        name, equals, value = option.partition("=")
        if name in _CHOICES:
            if value not in _CHOICES[name]:
                choices = ", ".join(f"{name}={each}" for each in _CHOICES[name])
                raise SetupError(f"{FLAG}: there is no {option!r} here. Choose from: {choices}")
        elif name in _NUMBERS:
            if not re.fullmatch(r"[0-9]{1,9}", value):
                raise SetupError(f"{FLAG}: {option!r} needs a whole number, such as {name}=10")
        elif equals or name not in _SWITCHES:
            known = sorted([*_SWITCHES, *(f"{each}=" for each in (*_NUMBERS, *_CHOICES))])
            raise SetupError(f"{FLAG}: {option!r} cannot be set. Choose from: {', '.join(known)}")
    if len(versions := _versions_in(options)) > 1:
        raise SetupError(f"{FLAG}: give one version, and not {' and '.join(versions)}")
    return options


def conflict(mount: NfsMount) -> str | None:
    """Why the scenario would say nothing of the user's set-up."""
    version = version_of(mount)
    if mount.needed_version in (None, int(version[0])):
        return None
    return f"needs NFSv{mount.needed_version}, and {FLAG} asks for version {version}"


def version_of(mount: NfsMount) -> str:
    return next(iter(_versions_in(mount.options)), _DEFAULT_VERSIONS[mount.needed_version])


def options_for(layout: Layout) -> str:
    others = [option for option in layout.nfs.options if not _versions_in((option,))]
    if layout.volume is Volume.LOCAL_LOCKS:
        others.append("local_lock=all")
    return ",".join([f"vers={version_of(layout.nfs)}", *others])


def _versions_in(options: tuple[str, ...]) -> list[str]:
    pairs = (option.partition("=") for option in options)
    return list(dict.fromkeys(value for name, _, value in pairs if name in ("vers", "nfsvers")))
