"""Debian without a container registry: a root file system and packages for it, kept in the user's cache.

They are plain files, so that any number of engines can build from them, with no network.
"""

import functools
import hashlib
import shutil
import tarfile
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from onemaster.topologies.runtimes.docker.engine.downloads import require_network, run_tool
from onemaster.topologies.system import user_cache
from onemaster.topologies.system.processes import scratch_folder

SUITE = "bookworm"
_ADVICE = "With no container registry, images need mmdebstrap, apt and a way to Debian's packages."
_OPTIONS = (
    "--variant=apt",
    "--include=mount",
    "--dpkgopt=force-unsafe-io",
    *(f"--dpkgopt=path-exclude=/usr/share/{folder}/*" for folder in ("doc", "info", "locale", "man")),
)
_one_apt = threading.Lock()


def root_file_system(say: Callable[[str], None]) -> Path:
    """A tar file."""

    def build(folder: Path) -> None:
        require_network("Debian")
        say(f"bootstrapping Debian {SUITE} into the user's cache, once")
        run_tool(["mmdebstrap", *_OPTIONS, SUITE, folder / "root.tar"], "bootstrap Debian", _ADVICE)

    return user_cache.ensure_entry(f"debian-{SUITE}-{_digest(_OPTIONS)}", build) / "root.tar"


def package_files(packages: Sequence[str], say: Callable[[str], None]) -> list[Path]:
    """These packages, and all that they need and the root file system lacks."""
    root = root_file_system(say)

    def download(folder: Path) -> None:
        require_network(", ".join(packages))
        say(f"downloading {', '.join(packages)} into the user's cache, once")
        (folder / "partial").mkdir()
        install = ["install", "--download-only", "--yes", "--no-install-recommends", *packages]
        with _one_apt:
            command = [*_apt_for(root), f"-oDir::Cache::archives={folder}", *install]
            run_tool(command, f"download {', '.join(packages)}", _ADVICE)

    name = f"{root.parent.name}-packages-{_digest(sorted(packages))}"
    return sorted(user_cache.ensure_entry(name, download).glob("*.deb"))


@functools.cache
def _apt_for(root: Path) -> list[str]:
    """This machine's apt, with its proxies, but with the sources and installed packages of that system."""
    state = scratch_folder("apt")
    for folder in ("lists/partial", "none"):
        (state / folder).mkdir(parents=True)
    with tarfile.open(root) as archive:
        for member in ("./etc/apt/sources.list", "./var/lib/dpkg/status"):
            source = archive.extractfile(member)
            assert source
            with source, (state / Path(member).name).open("wb") as copy:
                shutil.copyfileobj(source, copy)
    settings = {
        "Dir::State": state,
        "Dir::State::lists": state / "lists",
        "Dir::State::status": state / "status",
        "Dir::Cache": state,
        "Dir::Etc::sourcelist": state / "sources.list",
        "Dir::Etc::sourceparts": state / "none",
        "Dir::Etc::preferencesparts": state / "none",
        "APT::Sandbox::User": "root",  # its own user cannot enter a private folder
        "Acquire::Languages": "none",
        "Debug::NoLocking": "true",
    }
    # The machine's hooks maintain the machine's own caches.
    hooks = ("APT::Update::Pre-Invoke", "APT::Update::Post-Invoke", "APT::Update::Post-Invoke-Success")
    (state / "apt.conf").write_text(
        "".join(f"#clear {each};\n" for each in (*hooks, "Acquire::IndexTargets::deb::DEP-11"))
    )
    apt = ["apt-get", f"-c{state / 'apt.conf'}", *(f"-o{name}={value}" for name, value in settings.items())]
    run_tool([*apt, "update", "--error-on=any"], "list Debian's packages", _ADVICE)
    return apt


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:12]
