"""The way between one host and the NFS server, broken by nftables at the server's end."""

from collections.abc import Callable
from typing import NoReturn

from onemaster.core.errors import FaultNotFelt, HarnessError
from onemaster.core.waiting import poll, wait_for
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Direction, LinkFault
from onemaster.topologies.runtimes.docker.nfs.agent import Agent
from onemaster.topologies.runtimes.docker.nfs.inside.places import UNUSED_PORT
from onemaster.topologies.runtimes.docker.nfs.machine import Machine

_NFS_PORT = 2049
_PATIENCE_SECONDS = 30
_FELT_SECONDS = 3
_LOOK_SECONDS = 0.05


class NfsLink:
    """A blackhole and a stall are the same here: an NFS client sends each request until it is answered."""

    def __init__(self, server: Agent, machine: Machine) -> None:
        self._server = server
        self._machine = machine
        self._name = f"{machine.name}'s link to the NFS server"
        self._table = machine.name.replace("-", "_")
        self._fault: LinkFault | None = None
        self._obstructed_before = 0
        server.order("filter_packets", rules=self._empty_table())

    @property
    def address(self) -> Address:
        return Address(self._server.container.address, _NFS_PORT)

    @property
    def replies(self) -> int:
        return self._count("replies")

    @property
    def obstructed(self) -> int:
        """How many packets of the host's own, or for it, have met a fault."""
        return self._count("obstructed")

    def impair(self, fault: LinkFault, direction: Direction = Direction.BOTH) -> None:
        knocks, self._obstructed_before = self._count("knocks"), self.obstructed
        rules: list[str] = []
        for chain, way, port in (("up", Direction.OUTBOUND, "dport"), ("down", Direction.INBOUND, "sport")):
            if way in direction:
                steps = [f"tcp {port} {UNUSED_PORT} counter name knocks drop", "counter name obstructed"]
                if fault is LinkFault.CUT:
                    steps += ["tcp flags rst accept", "meta l4proto tcp reject with tcp reset"]
                rules += (f"add rule ip {self._table} {chain} {step}" for step in (*steps, "drop"))
        self._server.order("filter_packets", rules="\n".join(rules))
        self._fault = fault

        def stopped_a_knock() -> bool:
            self._machine.order("knock")
            return self._count("knocks") > knocks

        if self._machine.powered:
            wait_for(
                f"{self._name} to stop a packet", stopped_a_knock, _PATIENCE_SECONDS, every=_LOOK_SECONDS
            )

    def heal(self) -> None:
        fault, self._fault = self._fault, None
        # A slave speaks only when it tries the lock, and a busy machine may have put that off.
        felt = not fault or poll(
            lambda: self.obstructed > self._obstructed_before, _FELT_SECONDS, _LOOK_SECONDS
        )
        flush = (f"flush chain ip {self._table} {chain}" for chain in ("up", "down"))
        self._server.order("filter_packets", rules="\n".join(flush))
        self._machine.await_server()
        if not felt:
            raise FaultNotFelt(f"nothing tried to use {self._name} during its {fault}")

    def delay(self, seconds: float) -> None:
        self._refuse("be delayed")

    def drop_reply(self, marker: bytes) -> Callable[[], bool]:
        self._refuse("lose one reply")

    def lose_replies_after(self, size: int) -> Callable[[], bool]:
        self._refuse("be choked")

    def _refuse(self, deed: str) -> NoReturn:
        raise HarnessError(f"{self._name} cannot {deed}: it can be cut, blackholed or stalled")

    def _count(self, counter: str) -> int:
        return int(self._server.order("count_packets", table=self._table)[counter])

    def _empty_table(self) -> str:
        host = self._machine.address
        return f"""
            table ip {self._table} {{
                counter replies {{ }}
                counter knocks {{ }}
                counter obstructed {{ }}
                chain up {{ }}
                chain down {{ }}
                chain input {{
                    type filter hook input priority 0
                    ip saddr {host} jump up
                }}
                chain output {{
                    type filter hook output priority 0
                    ip daddr {host} jump down
                    ip daddr {host} tcp sport {_NFS_PORT} tcp flags psh counter name replies
                }}
            }}
        """
