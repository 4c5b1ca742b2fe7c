"""Programs and templates kept in the user's cache, so that nothing needs root."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from onemaster.core.errors import SetupError

_COMPLETE = ".complete"


def cache_root() -> Path:
    if chosen := os.environ.get("ONEMASTER_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "onemaster"


def find_entry(name: str) -> Path | None:
    folder = cache_root() / name
    return folder if (folder / _COMPLETE).exists() else None


def ensure_entry(name: str, build: Callable[[Path], None]) -> Path:
    """Return the named folder, building it once however many runs ask at the same time."""
    if found := find_entry(name):
        return found
    folder = cache_root() / name
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with (folder.parent / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not find_entry(name):
                # Built in place, because conda packages record their own prefix.
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()
                build(folder)
                (folder / _COMPLETE).touch()
    except OSError as error:
        raise SetupError(
            f"cannot fill the cache at {folder}: {error}. Set ONEMASTER_CACHE to a writable folder."
        ) from error
    return folder


def find_package(package: str, version: str) -> Path | None:
    return find_entry(f"{package}-{version}")


def ensure_package(package: str, version: str) -> Path:
    """Return the prefix of a conda-forge package, installing it if need be."""
    return ensure_entry(f"{package}-{version}", lambda prefix: _install(f"{package}=={version}", prefix))


def _install(spec: str, prefix: Path) -> None:
    import rattler  # slow to import, and needed only on the first run

    async def solve_and_install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [spec],
            gateway=rattler.Gateway(cache_dir=cache_root() / "repodata"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=cache_root() / "downloads", show_progress=False)

    try:
        asyncio.run(solve_and_install())
    except Exception as error:  # rattler's errors share no base class
        raise SetupError(
            f"cannot install {spec} from conda-forge: {error}\n"
            "Check the network, or install it with your system's package manager."
        ) from error
