"""Run as a script: makes a network namespace for each host, routes between them, and cuts what it is told to.

Its argument is JSON: each host's address, with the ports of its loopback that are to appear on ours. It
answers with the files that stand for the namespaces. Each line of input then lists the pairs that are to be
cut, and is answered with the pairs between which a datagram was lost.
It imports only the standard library, so that it starts at once.
"""

import asyncio
import ctypes
import itertools
import json
import os
import select
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

_NEW_USER, _NEW_NET = 0x10000000, 0x40000000
_ROUTER, _SUBNET, _LOOPBACK = "10.77.0.254", "10.77.0.0/24", "127.0.0.1"
_KNOCK_SECONDS = 0.15
_QUIET_SECONDS = 0.005
_DATAGRAM_SECONDS = 10
_libc = ctypes.CDLL(None, use_errno=True)

Pair = tuple[str, str]


def _checked(result: int, what: str) -> None:
    if result:
        raise OSError(f"{what}: {os.strerror(ctypes.get_errno())}")


def _ip(*commands: str) -> None:
    done = subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, capture_output=True)
    if done.returncode:
        raise OSError(f"ip: {' '.join(done.stderr.split())}")


class _Namespace:
    def __init__(self) -> None:
        _checked(_libc.unshare(_NEW_NET), "a new network namespace")
        self._file = os.open("/proc/self/ns/net", os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self._file}"

    def enter(self) -> None:
        _checked(_libc.setns(self._file, _NEW_NET), "setns")

    def new_socket(self, kind: socket.SocketKind) -> socket.socket:
        self.enter()
        made = socket.socket(type=kind)
        made.setblocking(False)
        return made


class _Network:
    def __init__(self, ports: dict[str, list[int]]) -> None:
        user, group = os.geteuid(), os.getegid()
        _checked(_libc.unshare(_NEW_USER), "a new user namespace")
        for name, text in (("setgroups", "deny"), ("uid_map", f"0 {user} 1"), ("gid_map", f"0 {group} 1")):
            Path("/proc/self", name).write_text(text)
        self.hosts = {address: _Namespace() for address in ports}
        self._router = _Namespace()
        self._cut: set[Pair] = set()
        Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
        for number, (address, host) in enumerate(self.hosts.items()):
            self._router.enter()
            _ip(
                f"link add v{number} type veth peer name eth0 netns {host.path}",
                f"address add {_ROUTER} peer {address} dev v{number}",
                f"link set v{number} up",
            )
            # Or a host's way back being cut would count against what it receives, and no cut be one-way.
            for device in ("all", f"v{number}"):
                Path(f"/proc/sys/net/ipv4/conf/{device}/rp_filter").write_text("0")
            host.enter()
            # A connection that was given one of these for its own end would keep the node from listening.
            Path("/proc/sys/net/ipv4/ip_local_reserved_ports").write_text(",".join(map(str, ports[address])))
            _ip(
                "link set lo up",
                f"address add {address} peer {_ROUTER} dev eth0",
                "link set eth0 up",
                f"route add {_SUBNET} via {_ROUTER}",
            )

    def cut(self, pairs: set[Pair]) -> list[Pair]:
        self._router.enter()
        changes = (("add", pairs - self._cut), ("del", self._cut - pairs))
        _ip(*(f"rule {verb} from {a} to {b} blackhole" for verb, some in changes for a, b in some))
        self._cut = pairs
        return self._lost_datagrams()

    def _lost_datagrams(self) -> list[Pair]:
        with ExitStack() as stack:
            ends = {
                stack.enter_context(host.new_socket(socket.SOCK_DGRAM)): address
                for address, host in self.hosts.items()
            }
            for end, address in ends.items():
                end.bind((address, 0))
            lost = set(itertools.permutations(self.hosts, 2))
            deadline = time.monotonic() + _DATAGRAM_SECONDS
            while True:  # a link that has just come up may lose the first
                for source, target in itertools.permutations(ends, 2):
                    source.sendto(b".", target.getsockname())
                while ready := select.select(list(ends), [], [], _QUIET_SECONDS)[0]:
                    lost -= {(end.recvfrom(1)[1][0], ends[end]) for end in ready}
                if lost <= self._cut or time.monotonic() > deadline:
                    return sorted(lost)


class _Door:
    """A port of a host's loopback, on ours. It refuses connections while the host's does."""

    def __init__(self, port: int) -> None:
        self._address = _LOOPBACK, port
        self._listener = socket.socket()
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._listener.bind(self._address)
        self._listener.setblocking(False)
        self._passing: set[asyncio.Task[None]] = set()

    async def lead_to(self, host: _Namespace) -> None:
        loop = asyncio.get_running_loop()
        while True:
            while not (inner := await self._dial(host)):
                await asyncio.sleep(_KNOCK_SECONDS)
            inner.close()
            self._listener.listen(socket.SOMAXCONN)
            while True:
                outer, _ = await loop.sock_accept(self._listener)
                if not (inner := await self._dial(host)):
                    break
                self._passing.add(task := asyncio.create_task(_join(outer, inner)))
                task.add_done_callback(self._passing.discard)
            outer.close()
            self._listener.shutdown(socket.SHUT_RDWR)  # not close: no new socket can be made outside

    async def _dial(self, host: _Namespace) -> socket.socket | None:
        inner = host.new_socket(socket.SOCK_STREAM)
        with suppress(OSError):
            await asyncio.get_running_loop().sock_connect(inner, self._address)
            return inner
        inner.close()
        return None


async def _join(one: socket.socket, other: socket.socket) -> None:
    loop = asyncio.get_running_loop()

    async def copy(source: socket.socket, target: socket.socket) -> None:
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := await loop.sock_recv(source, 1 << 16):
                await loop.sock_sendall(target, data)
        with suppress(OSError):
            target.shutdown(socket.SHUT_WR)

    with one, other:
        await asyncio.gather(copy(one, other), copy(other, one))


async def _serve(ports: dict[str, list[int]]) -> None:
    doors = {_Door(port): address for address, own in ports.items() for port in own}
    network = _Network(ports)

    def obey() -> None:
        try:
            pairs = {(source, target) for source, target in json.loads(sys.stdin.readline())}
            print(json.dumps(network.cut(pairs)), flush=True)
        except (OSError, ValueError) as error:
            sys.exit(str(error))

    print(json.dumps([host.path for host in network.hosts.values()]), flush=True)
    asyncio.get_running_loop().add_reader(sys.stdin, obey)
    await asyncio.gather(
        asyncio.Event().wait(), *(door.lead_to(network.hosts[address]) for door, address in doors.items())
    )


if __name__ == "__main__":
    try:
        asyncio.run(_serve(json.loads(sys.argv[1])))
    except OSError as error:
        sys.exit(str(error))
