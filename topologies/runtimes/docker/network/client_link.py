"""A node's client link: a packet link, behind a relay that can pick out one reply by its content."""

from collections.abc import Callable

from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.runtimes.docker.network.link import PacketLink
from onemaster.topologies.runtimes.docker.network.testbed import Testbed
from onemaster.topologies.system.relay import Relay


class ClientLink:
    """Neither nftables nor Toxiproxy can read a stream, which is all that the relay is here for."""

    def __init__(self, testbed: Testbed, name: str, upstream: Address) -> None:
        self._packets = PacketLink(testbed, name, upstream)
        self._relay = Relay(name, self._packets.address)
        self.address = self._relay.address
        self.impair = self._packets.impair
        self.delay = self._packets.delay
        self.throttle = self._packets.throttle
        self.slice = self._packets.slice
        self.reset_on_use = self._packets.reset_on_use

    @property
    def replies(self) -> int:
        return self._relay.replies

    def drop_reply(self, marker: bytes) -> Callable[[], bool]:
        return self._relay.drop_reply(marker)

    def lose_replies_after(self, size: int) -> Callable[[], bool]:
        return self._relay.lose_replies_after(size)

    def heal(self) -> None:
        try:
            self._packets.heal()
        finally:
            self._relay.heal()

    def close(self) -> None:
        self._relay.close()
        self._packets.close()
