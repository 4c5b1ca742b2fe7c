"""Skews or steps a process's wall clock with libfaketime."""

import os
import shutil
import sysconfig
import time
from collections.abc import Mapping
from pathlib import Path

from onemaster.core.errors import HarnessError, SetupError
from onemaster.topologies.system import user_cache
from onemaster.topologies.system.processes import Process

PACKAGE = ("libfaketime", "0.9.8")
LIBRARY = "faketime/libfaketimeMT.so.1"
_PATIENCE_SECONDS = 30


def find_faketime() -> Path | None:
    prefixes = [Path(wrapper).resolve().parent.parent] if (wrapper := shutil.which("faketime")) else []
    prefixes += [Path("/usr"), Path("/usr/local")]
    if cached := user_cache.find_package(*PACKAGE):
        prefixes.append(cached)
    folders = ("lib", "lib64", f"lib/{sysconfig.get_config_var('MULTIARCH')}")
    candidates = (prefix / folder / LIBRARY for prefix in prefixes for folder in folders)
    return next((library for library in candidates if library.exists()), None)


def ensure_faketime() -> Path:
    return find_faketime() or user_cache.ensure_package(*PACKAGE) / "lib" / LIBRARY


def skewed_environment(offset: float, *, jvm: bool = False) -> dict[str, str]:
    library = ensure_faketime()
    variables = skew_variables(offset, f"{library} {os.environ.get('LD_PRELOAD', '')}".strip())
    if jvm and _upsets_a_jvm(library):
        # A constant offset there changes no duration.
        return {name: value for name, value in variables.items() if "DONT_FAKE_MONOTONIC" not in name}
    return variables


def why_no_steps(*, jvm: bool) -> str | None:
    try:
        library = ensure_faketime()
    except SetupError as error:
        return f"needs libfaketime: {error}"
    if jvm and _upsets_a_jvm(library):
        return (
            f"needs libfaketime 0.9.10 or later, since {PACKAGE[1]} would step a JVM's monotonic clock too: "
            "install your system's faketime package"
        )
    return None


def following_environment(offset_file: Path) -> dict[str, str]:
    """The process reads its offset anew whenever it asks for the time."""
    variables = skewed_environment(0)
    del variables["FAKETIME"]
    return variables | {"FAKETIME_TIMESTAMP_FILE": str(offset_file), "FAKETIME_NO_CACHE": "1"}


def write_offset(offset_file: Path, offset: float) -> None:
    """In one step, since half a number would be another time."""
    draft = offset_file.with_suffix(".new")
    draft.write_text(f"{round(offset):+d}\n")
    draft.replace(offset_file)


def _upsets_a_jvm(library: Path) -> bool:
    """The cache's old version ends each timed wait of a JVM at once, unless it moves the monotonic clock."""
    return library.is_relative_to(user_cache.cache_root())


def skew_variables(offset: float, preload: str) -> dict[str, str]:
    return {
        "LD_PRELOAD": preload,
        "FAKETIME": f"{round(offset):+d}",
        "DONT_FAKE_MONOTONIC": "1",  # the name up to 0.9.8
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }


def verify_offset(offset: float, log: Path, environment: Mapping[str, str] | None = None) -> None:
    """Show with `date` that this library, in this environment, moves the clock as far as was asked."""
    before = time.time()
    date = Process(["date", "+%s"], log, environment or skewed_environment(offset))
    date.wait(_PATIENCE_SECONDS)
    verify_date(date.output(), offset, before)


def verify_date(output: str, offset: float, before: float) -> None:
    """`output` is that of a `date +%s` that began after `before`."""
    said = output.strip()
    if not (said.isdigit() and before - 2 <= int(said) - offset <= time.time() + 2):
        raise HarnessError(f"libfaketime did not move the clock by {offset:+.0f} s: date said {said!r}")


def is_loaded_by(pid: int | None) -> bool:
    try:
        return "libfaketime" in Path(f"/proc/{pid}/maps").read_text()
    except OSError:
        return False
