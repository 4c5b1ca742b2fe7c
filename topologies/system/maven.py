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
_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:2.8"
_PATIENCE_SECONDS = 1800
_CAUSE = re.compile(r"((?:Could not|Checksum validation) .+?)(?: -> \[Help.*| @ line.*)?$", re.MULTILINE)


class NotServed(SetupError):
    """The repositories lack it, which is neither a failed checksum nor a failed network."""


def fetch(artifacts: Iterable[str], folder: Path) -> None:
    """Each is GROUP:NAME:VERSION[:TYPE[:CLASSIFIER]]. What it depends on is not fetched."""
    work = scratch_folder("maven")
    for artifact in artifacts:
        _run(artifact, work, f"{_PLUGIN}:copy", f"-Dartifact={artifact}", f"-DoutputDirectory={folder}")


def resolve(versions_of: str, modules: Iterable[str], folder: Path) -> None:
    """The jars of each GROUP:NAME and of all that it needs to run, as the POM `versions_of` pins them."""

    def dependency(coordinates: str, more: str) -> str:
        parts = zip(("groupId", "artifactId", "version"), coordinates.split(":"), strict=False)
        return f"<dependency>{''.join(f'<{tag}>{text}</{tag}>' for tag, text in parts)}{more}</dependency>"

    pins = dependency(versions_of, "<type>pom</type><scope>import</scope>")
    wanted = "".join(dependency(each, "<scope>compile</scope>") for each in modules)
    work = scratch_folder("maven")
    (work / "pom.xml").write_text(
        "<project><modelVersion>4.0.0</modelVersion>"
        "<groupId>onemaster</groupId><artifactId>release</artifactId><version>1</version>"
        f"<dependencyManagement><dependencies>{pins}</dependencies></dependencyManagement>"
        f"<dependencies>{wanted}</dependencies></project>"
    )
    goal = f"{_PLUGIN}:copy-dependencies"
    _run(f"the modules of {versions_of}", work, goal, "-DincludeScope=runtime", f"-DoutputDirectory={folder}")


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


def _run(what: str, work: Path, *words: str) -> None:
    """In `work`, or it would read the pom.xml and the extensions of the user's project."""
    maven = shutil.which("mvn") or user_cache.ensure_package(*_PACKAGE) / "bin/mvn"
    options = [
        *("--batch-mode", "--quiet", "--update-snapshots"),  # the last asks again for what was once missing
        # Maven verifies only what it downloads, so what the user's own repository holds is not used.
        *("--strict-checksums", f"-Dmaven.repo.local={user_cache.cache_root() / 'maven-repository'}"),
    ]
    environment = {
        "JAVA_HOME": str(java.ensure_java()),
        "MAVEN_OPTS": f"-XX:TieredStopAtLevel=1 {os.environ.get('MAVEN_OPTS', '')}",
    }
    command = ["sh", "-c", 'cd "$0" && exec "$@"', str(work), str(maven), *options, *words]
    try:
        process = Process(command, work / "log", environment)
        if process.wait(_PATIENCE_SECONDS):
            cause = _CAUSE.search(process.output())
            raise HarnessError(cause[1] if cause else process.last_words())
    except HarnessError as error:
        kind = NotServed if "Could not find artifact" in str(error) else SetupError
        raise kind(f"Maven cannot fetch {what}: {error}") from None
