"""What a runtime gives a scenario: hosts, links and services that can be broken.

Every fault method returns once the fault has taken hold, and raises HarnessError if it did not.
"""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager
from enum import Flag, StrEnum, auto
from pathlib import Path
from typing import Protocol, runtime_checkable

from onemaster.topologies.contracts.driver import Driver, RoleReport
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.contracts.plan import Ends
from onemaster.topologies.contracts.ports import Address
from onemaster.topologies.contracts.topology import Settings, Topology


class LinkFault(StrEnum):
    CUT = "cut"
    """Connections are reset, and new ones refused."""
    BLACKHOLE = "blackhole"
    """Nothing passes, closes included, and what was sent never arrives."""
    STALL = "stall"
    """Nothing passes, then all of it does."""


class Direction(Flag):
    OUTBOUND = auto()
    """From the side that opens the connections."""
    INBOUND = auto()
    BOTH = OUTBOUND | INBOUND


class DiskFault(StrEnum):
    FULL = "full"
    WRITE_ERROR = "write-error"
    SYNC_ERROR = "sync-error"
    """fsync gives EIO and forgets the data, as Linux does."""


class Link(Protocol):
    @property
    def address(self) -> Address: ...
    @property
    def replies(self) -> int:
        """How many times the far side has spoken through this link."""

    def impair(self, fault: LinkFault, direction: Direction = Direction.BOTH) -> None: ...
    def delay(self, seconds: float) -> None: ...
    def drop_reply(self, marker: bytes) -> Callable[[], bool]:
        """Lose the reply that holds `marker`, and all after it. The result tells whether it has come."""

    def lose_replies_after(self, size: int) -> Callable[[], bool]:
        """Pass that many more bytes of replies, and lose the rest. The result tells whether any was lost."""

    def heal(self) -> None: ...


@runtime_checkable
class ShapedLink(Protocol):
    """What a link through Toxiproxy can do besides. `heal` ends these too."""

    def throttle(self, bytes_per_second: int) -> None: ...
    def slice(self, size: int) -> None: ...
    def reset_on_use(self) -> None: ...


class BreakableDatabase(Protocol):
    def start(self) -> None: ...
    def stop(self, *, killed: bool = False) -> None: ...
    def fail_over(self) -> None:
        """Kill the server, and lead every link to a replica that had caught up."""


class Disk(Protocol):
    def fail(self, fault: DiskFault) -> None: ...
    def fail_reads(self, *, once: bool) -> None:
        """With `once`, a second read of the same place succeeds."""

    def hang(self, after_syncs: int) -> None:
        """Let that many syncs through. From the next on, no call returns until the heal."""

    def tear(self, at: int) -> None:
        """Store `data[:at]` of the next write that is longer, durably, and hang."""

    def shorten_writes(self) -> None:
        """Each write takes about half of its bytes, and says so. The call for the rest takes them all."""

    def was_met(self) -> bool:
        """Whether a call has run into the latest fault."""

    def heal(self) -> None: ...
    def lose_power(self, *, names: bool = False) -> int:
        """Forget every write that was not synced. Returns how many bytes that was.

        With `names`, also each creation, renaming and removal since its folder was synced.
        """


@runtime_checkable
class NfsVolume(Protocol):
    """The disk of shared-nfs. Each host keeps its own unsynced writes and its own locks."""

    def power_off(self, host: "Host") -> None:
        """The host dies with no word to the server. Its next start boots it."""

    def kill_server(self) -> None: ...
    def start_server(self) -> None:
        """Returns when its grace period, in which only old locks can be claimed, has ended."""


class Host(Protocol):
    """The place where one broker node runs."""

    driver: Driver
    """Of its node's latest start, and of the next unless it is changed before that."""

    @property
    def name(self) -> str: ...
    @property
    def address(self) -> Address:
        """The node's own client port, which no link fault touches."""

    @property
    def client_link(self) -> Link: ...
    @property
    def running(self) -> bool: ...
    @property
    def exit_code(self) -> int | None: ...
    def start(self, settings: Settings, clock_offset: float) -> None: ...
    def terminate(self) -> None: ...
    def kill(self) -> None: ...
    def pause(self) -> None: ...
    def resume(self) -> None: ...
    def role(self) -> RoleReport | None: ...
    def starved_seconds(self) -> float:
        """For how long, since its last start, the node has waited for a processor."""

    def store_starved_seconds(self) -> float:
        """The same of the processes that serve its store: the database, a FUSE layer, the NFS server."""

    def output(self) -> str:
        """What the node has logged since its last start."""


@runtime_checkable
class SteppableClock(Protocol):
    """What a host can do besides, if its wall clock can be moved while its node runs."""

    def allow_clock_steps(self) -> str | None:
        """From its next start. Returns why it cannot, and how to mend that."""

    def step_clock(self, seconds: float) -> None: ...


class Deployment(Protocol):
    @property
    def hosts(self) -> list[Host]: ...
    @property
    def links(self) -> Mapping[Ends, Link]: ...
    @property
    def database(self) -> BreakableDatabase | None: ...
    @property
    def disk(self) -> Disk | NfsVolume | None: ...
    def delete_lock_file(self, *, replace: bool) -> None: ...
    def delete_index(self) -> None: ...
    def overwrite_in_store(self, old: bytes, new: bytes) -> bool:
        """In each file of the shared store, with as many bytes. False if none holds the old ones."""

    def copy_store(self, source: Host, target: Host) -> None: ...
    def hold_store_files(self) -> AbstractContextManager[Callable[[], bool]]:
        """Block whoever opens a file of the shared store. The result tells whether someone has."""

    def close(self) -> None: ...


@runtime_checkable
class Mesh(Protocol):
    """What a deployment can do besides, on a topology with the trait MESH."""

    def cut(self, pairs: Collection[Ends]) -> None:
        """From now on, lose every packet from the first of a pair to the second, and no other."""

    def snapshot_store(self, host: Host) -> Path: ...
    def replace_store(self, host: Host, snapshot: Path | None) -> None:
        """Of a node that is down. None leaves it empty."""


class Runtime(Protocol):
    """One choice of --runtime. It is made with no arguments, and starts nothing until it is used."""

    name: str

    def missing(self, topology: Topology, layout: Layout) -> str | None:
        """Why this cannot run here and how to mend that, or None if it can."""

    def prepare(self, topology: Topology, driver: Driver, layout: Layout, say: Callable[[str], None]) -> None:
        """Install what the topology needs, once, before any scenario."""

    def deploy(self, topology: Topology, driver: Driver, layout: Layout, folder: Path) -> Deployment:
        """Lay out a cluster with no broker started. Logs go below `folder`."""

    def close(self) -> None: ...
