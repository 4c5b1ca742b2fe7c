"""A Java runtime for Spark and ActiveMQ: the machine's if it fits, or else one in the user's cache."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.topologies.system import user_cache

SUPPORTED_VERSIONS = (17, 21)  # those that every Spark 4 runs on
_PACKAGE = ("openjdk", "21.0.6")
_HOME_IN_PACKAGE = "lib/jvm"


def find_java(least: int = 0) -> Path | None:
    """A JAVA_HOME, without installing anything."""
    fitting = [each for each in SUPPORTED_VERSIONS if each >= least]
    for home in _candidates():
        if os.access(home / "bin/java", os.X_OK) and _version(home) in fitting:
            return home
    return None


def ensure_java(least: int = 0) -> Path:
    if least > SUPPORTED_VERSIONS[-1]:
        raise SetupError(
            f"the broker needs Java {least}, and onemaster runs none above {SUPPORTED_VERSIONS[-1]}"
        )
    return find_java(least) or user_cache.ensure_package(*_PACKAGE) / _HOME_IN_PACKAGE


def _candidates() -> Iterator[Path]:
    if chosen := os.environ.get("JAVA_HOME"):
        yield Path(chosen)
    if program := shutil.which("java"):
        yield Path(program).resolve().parent.parent
        if home := _property(Path(program), "java.home"):  # a version manager's shim hides its home
            yield Path(home)
    if cached := user_cache.find_package(*_PACKAGE):
        yield cached / _HOME_IN_PACKAGE


def _version(home: Path) -> int | None:
    try:
        found = re.search(r'^JAVA_VERSION="(\d+)', (home / "release").read_text(errors="replace"), re.M)
    except OSError:
        return None
    return int(found[1]) if found else None


def _property(program: Path, name: str) -> str | None:
    try:
        command = [str(program), "-XshowSettings:properties", "-version"]
        shown = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=30).stderr
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rf"^\s*{re.escape(name)} = (.+)$", shown, re.M)
    return found[1] if found else None
