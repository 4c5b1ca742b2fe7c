"""The one typed adapter over toxiproxy-python.

That library's own classes set no time-outs, take HTTP 500 for success and keep the server's address in a
global. So this goes through its API consumer alone, and reads the state back after each change.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from onemaster.core.errors import HarnessError
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.runtime import Direction

_PATIENCE_SECONDS = 30
_STREAMS = {Direction.OUTBOUND: "upstream", Direction.INBOUND: "downstream"}


@dataclass(frozen=True)
class Toxic:
    type: str
    attributes: Mapping[str, int]


def latency(seconds: float) -> Toxic:
    return Toxic("latency", {"latency": max(1, round(seconds * 1000))})


def bandwidth(bytes_per_second: int) -> Toxic:
    return Toxic("bandwidth", {"rate": max(1, bytes_per_second // 1000)})


def slicer(size: int) -> Toxic:
    # Without a pause between them, TCP would join the slices again.
    return Toxic("slicer", {"average_size": max(1, size), "size_variation": 0, "delay": 1000})


def reset_peer() -> Toxic:
    return Toxic("reset_peer", {"timeout": 0})


class Toxiproxy:
    def __init__(self, address: Address) -> None:
        from toxiproxy.api import APIConsumer

        self._host = address.host
        self._api: Any = type("Consumer", (APIConsumer,), {"host": address.host, "port": address.port})

    def answers(self) -> bool:
        try:
            self._ask("get", "/proxies")
        except HarnessError:
            return False
        return True

    def add_proxy(self, listen: Address, upstream: Address) -> None:
        """A proxy is known by the port that it listens on."""
        wanted = {"name": str(listen.port), "listen": str(listen), "upstream": str(upstream), "enabled": True}
        self._ask("post", "/proxies", wanted)
        if not wanted.items() <= (seen := self._ask("get", f"/proxies/{listen.port}")).items():
            raise HarnessError(f"Toxiproxy was asked for the proxy {wanted}, and has {seen}")

    def remove_proxy(self, port: int) -> None:
        self._ask("delete", f"/proxies/{port}")
        if str(port) in self._ask("get", "/proxies"):
            raise HarnessError(f"Toxiproxy still has the proxy on port {port}")

    def add_toxic(self, port: int, toxic: Toxic, direction: Direction) -> None:
        for stream in (_STREAMS[each] for each in direction):
            name = f"{toxic.type}_{stream}"
            wanted = {"name": name, "type": toxic.type, "stream": stream, "toxicity": 1}
            self._ask("post", f"/proxies/{port}/toxics", wanted | {"attributes": dict(toxic.attributes)})
            seen = self._toxics(port).get(name, {})
            if not (
                wanted.items() <= seen.items() and toxic.attributes.items() <= seen["attributes"].items()
            ):
                raise HarnessError(f"Toxiproxy was asked for {toxic}, and has {seen or 'none'}")

    def remove_toxics(self, port: int) -> None:
        for name in self._toxics(port):
            self._ask("delete", f"/proxies/{port}/toxics/{name}")
        if left := self._toxics(port):
            raise HarnessError(f"Toxiproxy still has the toxics {', '.join(left)}")

    def _toxics(self, port: int) -> dict[str, dict[str, Any]]:
        return {toxic["name"]: toxic for toxic in self._ask("get", f"/proxies/{port}/toxics")}

    def _ask(self, method: str, path: str, body: object = None) -> Any:
        from toxiproxy.exceptions import InvalidToxic, NotFound, ProxyExists

        try:
            # The user's HTTP proxy cannot reach a container, and must not hear of one.
            answer = getattr(self._api, method)(
                path, json=body, timeout=_PATIENCE_SECONDS, proxies={"no_proxy": self._host}
            )
            answer.raise_for_status()
            return answer.json() if answer.content else None
        except (InvalidToxic, NotFound, ProxyExists, OSError) as error:
            raise HarnessError(f"Toxiproxy refused {method.upper()} {path}: {error}") from error
