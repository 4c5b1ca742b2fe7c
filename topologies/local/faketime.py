"""Skews a process's wall clock with libfaketime, and leaves its monotonic clock alone."""

import os
import shutil
import sysconfig
import time
from pathlib import Path

from onemaster.topologies import user_cache
from onemaster.topologies.errors import HarnessError
from onemaster.topologies.processes import Process

PACKAGE = ("libfaketime", "0.9.8")
_LIBRARY = "faketime/libfaketimeMT.so.1"
_PATIENCE_SECONDS = 30


def find_faketime() -> Path | None:
    prefixes = [Path(wrapper).resolve().parent.parent] if (wrapper := shutil.which("faketime")) else []
    prefixes += [Path("/usr"), Path("/usr/local")]
    if cached := user_cache.find_package(*PACKAGE):
        prefixes.append(cached)
    folders = ("lib", "lib64", f"lib/{sysconfig.get_config_var('MULTIARCH')}")
    candidates = (prefix / folder / _LIBRARY for prefix in prefixes for folder in folders)
    return next((library for library in candidates if library.exists()), None)


def ensure_faketime() -> Path:
    return find_faketime() or user_cache.ensure_package(*PACKAGE) / "lib" / _LIBRARY


def skewed_environment(offset: float) -> dict[str, str]:
    return {
        "LD_PRELOAD": " ".join(filter(None, [str(ensure_faketime()), os.environ.get("LD_PRELOAD")])),
        "FAKETIME": f"{round(offset):+d}",
        "DONT_FAKE_MONOTONIC": "1",  # the name up to 0.9.8
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }


def verify_offset(offset: float, log: Path) -> None:
    """Show with `date` that this library, in this environment, moves the clock as far as was asked."""
    before = time.time()
    date = Process(["date", "+%s"], log, skewed_environment(offset))
    date.wait(_PATIENCE_SECONDS)
    said = date.output().strip()
    if not (said.isdigit() and before - 2 <= int(said) - offset <= time.time() + 2):
        raise HarnessError(f"libfaketime did not move the clock by {offset:+.0f} s: date said {said!r}")


def is_loaded_by(process: Process) -> bool:
    try:
        return "libfaketime" in Path(f"/proc/{process.pid}/maps").read_text()
    except OSError:
        return False
