"""Mounts the faulty file system, and tells it how to fail."""

import functools
import json
import shutil
import sys
from pathlib import Path

from onemaster.core.errors import FaultNotFelt, HarnessError
from onemaster.core.waiting import wait_for
from onemaster.topologies.contracts.runtime import DiskFault
from onemaster.topologies.system import reaper
from onemaster.topologies.system.processes import Process, scratch_folder

_MOUNT_SECONDS = 30
FUSE_ADVICE = "install the fuse3 package, and allow this user to open /dev/fuse"


class FaultyDisk:
    def __init__(self, backing: Path, log: Path) -> None:
        self.mount_point = scratch_folder("disk")
        self._aimed_at: str | None = None
        program = [sys.executable, "-P", "-m", "onemaster.topologies.system.disk.faulty_fs"]
        self._process = Process([*program, backing, self.mount_point], log, piped=True)
        try:
            wait_for("FUSE to mount", self._mounted, _MOUNT_SECONDS, self._process.last_words)
        except HarnessError:
            self.close()
            raise

    def fail(self, fault: DiskFault) -> None:
        self._arm(fault, "write or sync")

    def fail_reads(self, *, once: bool) -> None:
        self._arm("read-error once" if once else "read-error", "read")

    def hang(self, after_syncs: int) -> None:
        self._arm(f"hang {after_syncs}", "sync")

    def tear(self, at: int) -> None:
        self._arm(f"tear {at}", "write")

    def shorten_writes(self) -> None:
        self._arm("shorten", "write")

    def was_met(self) -> bool:
        return bool(self._ask("look")["refused"])

    def heal(self) -> None:
        refused, aimed_at, self._aimed_at = self._ask("heal")["refused"], self._aimed_at, None
        canary = self.mount_point / ".canary"
        try:
            canary.write_bytes(b"writable")
            canary.unlink()
        except OSError as error:
            raise HarnessError(f"the disk did not heal: {error}") from error
        if aimed_at and not refused:
            raise FaultNotFelt(f"no {aimed_at} met the disk's fault")

    def lose_power(self, *, names: bool = False) -> int:
        counters = self._ask("lose-power names" if names else "lose-power")
        if not counters["writes"]:
            raise HarnessError("nothing was ever written to the disk, so a power loss shows nothing")
        return counters["vanished"]

    def close(self) -> None:
        self._process.kill()
        reaper.unmount(str(self.mount_point))
        shutil.rmtree(self.mount_point, ignore_errors=True)

    def starved_seconds(self) -> float:
        return self._process.starved_seconds()

    def _arm(self, command: str, aimed_at: str) -> None:
        self._ask(command)
        self._aimed_at = aimed_at

    def _mounted(self) -> bool:
        if not self._process.running:
            raise HarnessError(self._process.output().strip().rpartition("\n")[2] or "FUSE did not mount")
        return str(self.mount_point) in reaper.mounts_below(str(self.mount_point.parent))

    def _ask(self, command: str) -> dict[str, int]:
        if not (answer := self._process.ask(command)):
            raise HarnessError(f"the faulty file system has stopped: {self._process.last_words()}")
        return dict(json.loads(answer))


@functools.cache
def why_no_fuse() -> str | None:
    """Only a real mount tells: the device, the library and the permission can each be missing."""
    if not (shutil.which("fusermount3") or shutil.which("fusermount")):
        return f"needs FUSE, and fusermount3 is not on PATH: {FUSE_ADVICE}"
    trial = scratch_folder("fuse-trial")
    try:
        FaultyDisk(trial, trial / "log").close()
    except HarnessError as error:
        return f"needs FUSE, which does not mount here ({error}): {FUSE_ADVICE}"
    finally:
        shutil.rmtree(trial)
    return None
