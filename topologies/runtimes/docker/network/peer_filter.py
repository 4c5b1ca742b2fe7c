"""Drops the packets between chosen seats, with nftables in the network namespace of each."""

import re
from collections.abc import Collection, Mapping
from contextlib import ExitStack

from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.plan import Ends
from onemaster.topologies.runtimes.docker.engine.console import Console
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.images.recipes import SWITCHBOARD

_TABLE = "ip peers"
_DISCARD_PORT = 9
_PATIENCE_SECONDS = 30


class PeerFilter:
    def __init__(self, seats: Mapping[str, Container]) -> None:
        self._addresses = {name: seat.address for name, seat in seats.items()}
        self._consoles: dict[str, Console] = {}
        with ExitStack() as cleanup:
            for name, seat in seats.items():
                command, options = ["sleep", "infinity"], {"cap_add": ["NET_ADMIN"]}
                spec = ContainerSpec(
                    f"{name}-filter", ensure_image(SWITCHBOARD), command, seat, options=options
                )
                cleanup.callback((container := Container(spec)).remove)
                self._consoles[name] = Console(container)
                cleanup.callback(self._consoles[name].close)
            cleanup.callback(self._drop, ())  # the seats go on to the next scenario
            self._cleanup = cleanup.pop_all()

    def cut(self, pairs: Collection[Ends]) -> None:
        self._drop(pairs)
        what = f"datagrams to be lost between {sorted(pairs)}, and no others"
        wait_for(what, lambda: self._unheard() == set(pairs), _PATIENCE_SECONDS, self._unheard)

    def close(self) -> None:
        self._cleanup.close()

    def _drop(self, pairs: Collection[Ends]) -> None:
        """At the receiver, so that the sender learns nothing."""
        for name, console in self._consoles.items():
            rules = [f"ip saddr {self._addresses[source]} drop" for source, target in pairs if target == name]
            rules.append(f"udp dport {_DISCARD_PORT} add @heard {{ ip saddr }}")
            commands = [
                *(f"{verb} table {_TABLE}" for verb in ("add", "delete", "add")),
                f"add set {_TABLE} heard {{ type ipv4_addr; flags dynamic; size 64; }}",
                f"add chain {_TABLE} input {{ type filter hook input priority 0; }}",
                *(f"add rule {_TABLE} input {rule}" for rule in rules),
            ]
            console.run("nft", "; ".join(commands))

    def _unheard(self) -> set[Ends]:
        sends = "; ".join(f"echo >/dev/udp/{each}/{_DISCARD_PORT}" for each in self._addresses.values())
        for console in self._consoles.values():
            console.run("bash", "-c", sends)
        unheard = set()
        for target, console in self._consoles.items():
            heard = re.findall(r"[0-9.]{7,}", console.run("nft", f"list set {_TABLE} heard"))
            unheard |= {(source, target) for source, at in self._addresses.items() if at not in heard}
        return unheard
