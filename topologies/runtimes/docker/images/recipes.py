"""What each image is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from onemaster.topologies.contracts.database import Database
from onemaster.topologies.contracts.driver import Platform
from onemaster.topologies.runtimes.docker.images import toxiproxy_install

IMAGE_FILES = Path(__file__).parent


@dataclass(frozen=True)
class Recipe:
    name: str
    packages: tuple[str, ...] = ()
    """Debian's, installed on the base image."""
    folder: Path | None = None
    """Further steps: a build context whose Dockerfile begins with `ARG BASE` and `FROM $BASE`."""
    programs: Mapping[str, Callable[[Callable[[str], None]], Path]] = field(default_factory=dict)
    """Files to add to that context, and what fetches each. A name must change with its file's content."""


PLATFORMS = {
    Platform.PYTHON: Recipe("python", ("python3",)),
    Platform.JAVA: Recipe("java", ("openjdk-17-jre-headless",)),
    Platform.SHELL: Recipe("shell"),
}
SWITCHBOARD = Recipe(
    "switchboard",
    ("nftables", "iproute2", "libfaketime"),
    IMAGE_FILES / "switchboard",
    {f"toxiproxy-{toxiproxy_install.VERSION}": toxiproxy_install.ensure_toxiproxy},
)


def database_recipe(kind: type[Database]) -> Recipe:
    return Recipe(kind.name, kind.packages, kind.image_steps)
