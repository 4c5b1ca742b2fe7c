"""Artifacts from the repositories that the user's Maven is set up for, with their checksums verified."""

import os
import re
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path

from onemaster.core.errors import HarnessError, SetupError
from onemaster.topologies.system import java, user_cache
from onemaster.topologies.system.processes import Process, scratch_folder

_PACKAGE = ("maven", "3.9.16")
_COPY = "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy"
_PATIENCE_SECONDS = 1800
_CAUSE = re.compile(r"\[ERROR\] (?:Failed to execute goal \S+ \(\S+\) on project \S+ )?(.*)")


def fetch(artifacts: Iterable[str], folder: Path) -> None:
    """Each is GROUP:NAME:VERSION[:TYPE[:CLASSIFIER]]. What it depends on is not fetched."""
    maven = shutil.which("mvn") or user_cache.ensure_package(*_PACKAGE) / "bin/mvn"
    work = scratch_folder("maven")
    options = [
        *("--batch-mode", "--quiet", "--update-snapshots"),  # the last asks again for what was once missing
        # Maven verifies only what it downloads, so what the user's own repository holds is not used.
        *("--strict-checksums", f"-Dmaven.repo.local={user_cache.cache_root() / 'maven-repository'}"),
        f"-DoutputDirectory={folder}",
    ]
    environment = {
        "JAVA_HOME": str(java.ensure_java()),
        "MAVEN_OPTS": f"-XX:TieredStopAtLevel=1 {os.environ.get('MAVEN_OPTS', '')}",
    }
    for artifact in artifacts:
        # In an empty folder, or it would read the pom.xml and the extensions of the user's project.
        command = ["sh", "-c", 'cd "$0" && exec "$@"', work, maven, *options, _COPY, f"-Dartifact={artifact}"]
        try:
            process = Process(list(map(str, command)), work / "log", environment)
            if process.wait(_PATIENCE_SECONDS):
                cause = _CAUSE.search(process.output())
                raise HarnessError(cause[1].partition(" -> [Help")[0] if cause else process.last_words())
        except HarnessError as error:
            raise SetupError(f"Maven cannot fetch {artifact}: {error}") from None


def unpack(artifact: str, folder: Path, wanted: re.Pattern[str]) -> None:
    """Of a tar archive that holds one folder: the files below it whose paths are `wanted`."""
    work = scratch_folder("archive")
    fetch([artifact], work)
    try:
        with tarfile.open(next(work.iterdir()), "r|*") as archive:
            for member in archive:
                path = member.name.partition("/")[2]
                is_wanted = member.isfile() and wanted.fullmatch(path) and ".." not in path.split("/")
                if is_wanted and (content := archive.extractfile(member)):
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    (folder / path).write_bytes(content.read())
    except tarfile.TarError as error:
        raise SetupError(f"{artifact} cannot be unpacked: {error}") from None
    finally:
        shutil.rmtree(work)
