"""The nftables rules of one link, which act on the packets to and from one port of the switchboard."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Direction, LinkFault
from onemaster.topologies.runtimes.docker.engine.console import Console

_ADVICE = (
    "Partitions need a kernel with nftables, and an engine that grants NET_ADMIN; or use --runtime=local"
)
_CHAINS = {Direction.OUTBOUND: "outbound", Direction.INBOUND: "inbound"}
_PEER = {Direction.OUTBOUND: "ip saddr . tcp sport", Direction.INBOUND: "ip daddr . tcp dport"}
_RESET = "tcp flags & rst == rst"
_REFUSE_THE_BROKEN = f"{_PEER[Direction.OUTBOUND]} @broken reject with tcp reset"
_WITH_DATA = "tcp flags & psh == psh"
# nftables cannot compute a payload's length, so there is one match for each length of the TCP header.
_BARE_ACKS = [
    f"tcp flags & (syn | fin | rst) == 0 tcp doff {words} ip length {20 + 4 * words}"
    for words in range(5, 16)
]


@dataclass(frozen=True)
class Readings:
    requests: int
    replies: int
    met: set[Address]
    """The peers whose packets ran into the fault."""
    broken: set[Address]
    """Those of them that have lost something for good."""


class PacketFilter:
    def __init__(self, console: Console, port: int) -> None:
        self._console = console
        self._table = f"ip link{port}"
        peers = "{ type ipv4_addr . inet_service; flags dynamic; size 65535; }"
        commands = [
            f"add table {self._table}",
            *(f"add set {self._table} {name} {peers}" for name in ("met", "broken")),
        ]
        for hook, side, chain, counter in (
            ("input", "dport", "outbound", "requests"),
            ("output", "sport", "inbound", "replies"),
        ):
            commands += [
                f"add counter {self._table} {counter}",
                f"add chain {self._table} {chain}",
                f"add chain {self._table} {hook} {{ type filter hook {hook} priority 0; }}",
                f"add rule {self._table} {hook} tcp {side} {port} jump {chain}",
                f"add rule {self._table} {hook} tcp {side} {port} {_WITH_DATA} counter name {counter}",
            ]
        self._run(commands)

    def impair(self, fault: LinkFault, direction: Direction) -> None:
        rules = {each: _rules_for(fault, each, one_way=direction is not Direction.BOTH) for each in direction}
        if fault is LinkFault.CUT:
            rules.setdefault(Direction.OUTBOUND, [_REFUSE_THE_BROKEN])
        self._replace(rules)

    def lose_replies_after(self, size: int) -> None:
        rules = [f"{match} return" for match in _BARE_ACKS]
        rules.append(f"quota over {max(size, 1)} bytes {_note(Direction.INBOUND, 'met', 'broken')} drop")
        self._replace({Direction.INBOUND: rules})

    def refuse_the_broken(self) -> None:
        """Let the other connections pass again. These get nothing more through, but for their resets."""
        inbound = [f"{_RESET} return", f"{_PEER[Direction.INBOUND]} @broken drop"]
        self._replace({Direction.OUTBOUND: [_REFUSE_THE_BROKEN], Direction.INBOUND: inbound})

    def clear(self) -> None:
        self._replace({}, *(f"flush set {self._table} {name}" for name in ("met", "broken")))

    def read(self) -> Readings:
        listed = json.loads(self._console.run("nft", "--json", f"list table {self._table}"))["nftables"]
        counts = {each["counter"]["name"]: each["counter"]["packets"] for each in listed if "counter" in each}
        sets = {
            each["set"]["name"]: {Address(*element["concat"]) for element in each["set"].get("elem", ())}
            for each in listed
            if "set" in each
        }
        return Readings(counts["requests"], counts["replies"], sets["met"], sets["broken"])

    def remove(self) -> None:
        self._run([f"delete table {self._table}"])

    def _replace(self, rules: Mapping[Direction, Sequence[str]], *more: str) -> None:
        commands = [f"flush chain {self._table} {chain}" for chain in _CHAINS.values()]
        commands += [f"add rule {self._table} {_CHAINS[way]} {rule}" for way in rules for rule in rules[way]]
        self._run([*commands, *more])

    def _run(self, commands: Sequence[str]) -> None:
        """As one transaction, so that no packet sees half of a change."""
        try:
            self._console.run("nft", "; ".join(commands))
        except HarnessError as error:
            raise HarnessError(f"{error}. {_ADVICE}") from error


def _rules_for(fault: LinkFault, way: Direction, *, one_way: bool) -> list[str]:
    # TCP cannot carry the other direction without its acknowledgements, so a one-way fault spares them.
    rules = [f"{match} return" for match in _BARE_ACKS] if one_way else []
    if fault is LinkFault.CUT:
        # Rejecting a reply would reset only Toxiproxy, and nothing would be left to tell the peer.
        verdict = "reject with tcp reset" if way is Direction.OUTBOUND else "drop"
        return [f"{_RESET} return", *rules, f"{_note(way, 'met', 'broken')} {verdict}"]
    if fault is LinkFault.BLACKHOLE:
        return [*rules, f"{_note(way, 'met', 'broken')} drop"]
    # TCP sends everything again after a stall, except a reset.
    return [*rules, f"{_RESET} {_note(way, 'broken')}", f"{_note(way, 'met')} drop"]


def _note(way: Direction, *sets: str) -> str:
    return " ".join(f"add @{name} {{ {_PEER[way]} }}" for name in sets)
