"""Builds images from recipes, once: a tag is a digest of all that goes into its image."""

import fcntl
import hashlib
import os
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from onemaster.core.errors import HarnessError, SetupError
from onemaster.topologies.runtimes.docker.engine.connection import asking_engine, client, is_private
from onemaster.topologies.runtimes.docker.images import bootstrap
from onemaster.topologies.runtimes.docker.images.recipes import IMAGE_FILES, Recipe
from onemaster.topologies.system.processes import last_words
from onemaster.topologies.system.user_cache import cache_root

BASE_VARIABLE = "ONEMASTER_BASE_IMAGE"
BOOTSTRAP = "bootstrap"
_USUAL_BASE = f"debian:{bootstrap.SUITE}-slim"
_BUILD_SECONDS = 1800

Say = Callable[[str], None]


def download(recipe: Recipe, say: Say) -> None:
    """Fetch all that building it takes, for an engine that has no network."""
    bootstrap.root_file_system(say)
    if recipe.packages:
        bootstrap.package_files(recipe.packages, say)
    for fetch in recipe.programs.values():
        fetch(say)


def ensure_image(recipe: Recipe, say: Say = lambda news: None) -> str:
    """Returns its tag."""
    tag = _tag(recipe)
    try:
        if not _exists(tag):
            with _only_builder_of(tag):
                if not _exists(tag):
                    _build(recipe, tag, say)
    except HarnessError as error:
        raise SetupError(str(error)) from error
    return tag


def ensure_pulled(image: str, say: Say) -> None:
    """For an image that is not built here."""
    try:
        if not _exists(image):
            if is_private():
                raise HarnessError("the private engine has no network")
            say(f"pulling {image}")
            with asking_engine("pull it"):
                client().images.pull(image)
    except HarnessError as error:
        raise SetupError(
            f"the image {image} is not to be had: {error}. "
            "Check its name, or give it to the engine with `docker load` or `docker build`."
        ) from error


def _tag(recipe: Recipe) -> str:
    digest = hashlib.sha256(repr((_chosen_base(), sorted(recipe.packages), sorted(recipe.programs))).encode())
    for folder in (IMAGE_FILES / "packages", recipe.folder):
        for name, file in _files_in(folder).items():
            digest.update(repr((name, file.read_bytes())).encode())
    return f"onemaster/{recipe.name}:{digest.hexdigest()[:12]}"


def _chosen_base() -> str | None:
    return BOOTSTRAP if is_private() else os.environ.get(BASE_VARIABLE) or None


def _files_in(folder: Path | None) -> dict[str, Path]:
    files = sorted(folder.rglob("*")) if folder else []
    return {
        str(file.relative_to(folder or "")): file
        for file in files
        if file.is_file() and "__pycache__" not in file.parts
    }


def _exists(image: str) -> bool:
    from docker.errors import ImageNotFound

    with asking_engine(f"look for the image {image}"):
        try:
            return bool(client().images.get(image))
        except ImageNotFound:
            return False


@contextmanager
def _only_builder_of(tag: str) -> Iterator[None]:
    """Runs that start together on one engine wait for one build."""
    with asking_engine("describe itself"):
        engine = client().info()["DockerRootDir"]
    lock = cache_root() / "builds" / hashlib.sha256(f"{engine} {tag}".encode()).hexdigest()[:12]
    try:
        lock.parent.mkdir(parents=True, exist_ok=True)
        held = lock.open("w")
    except OSError as error:
        raise SetupError(
            f"cannot write {lock}: {error.strerror}. Set ONEMASTER_CACHE to a writable folder."
        ) from error
    with held:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield


def _build(recipe: Recipe, tag: str, say: Say) -> None:
    if recipe.folder:
        # An image of their own, so that a change to the steps does not install the packages again.
        base = ensure_image(Recipe(f"{recipe.name}-packages", recipe.packages), say)
        files = _files_in(recipe.folder) | {name: fetch(say) for name, fetch in recipe.programs.items()}
        _run_dockerfile(tag, files, {"BASE": base}, network=False)
        return
    base, bootstrapped = _base(say)
    if not recipe.packages:
        with asking_engine(f"tag {base}"):
            client().api.tag(base, tag.partition(":")[0], tag.partition(":")[2])
        return
    debs = bootstrap.package_files(recipe.packages, say) if bootstrapped else []
    files = _files_in(IMAGE_FILES / "packages") | {f"debs/{n}.deb": deb for n, deb in enumerate(debs)}
    say(f"building the image {tag}, once")
    _run_dockerfile(
        tag, files, {"BASE": base, "PACKAGES": " ".join(recipe.packages)}, network=not bootstrapped
    )


def _base(say: Say) -> tuple[str, bool]:
    """The image to build on, and whether it is the bootstrapped one."""
    chosen = _chosen_base()
    if chosen != BOOTSTRAP:
        try:
            ensure_pulled(chosen or _USUAL_BASE, say)
            return chosen or _USUAL_BASE, False
        except SetupError as error:
            if chosen:
                raise SetupError(f"{BASE_VARIABLE}: {error}") from error
            say(f"{_USUAL_BASE} cannot be pulled, so Debian is bootstrapped instead")
    root = bootstrap.root_file_system(say)
    image = f"onemaster/debian:{root.parent.name}"
    with _only_builder_of(image):
        if not _exists(image):
            with asking_engine(f"import {root}"):
                client().api.import_image_from_file(str(root), *image.split(":"))
    return image, True


def _run_dockerfile(tag: str, files: Mapping[str, Path], arguments: dict[str, str], *, network: bool) -> None:
    with tempfile.TemporaryFile() as context:
        with tarfile.open(fileobj=context, mode="w", dereference=True) as archive:
            archive.add(IMAGE_FILES, "debs", recursive=False)  # COPY needs the folder, even if empty
            for name, file in files.items():
                archive.add(file, name)
        context.seek(0)
        with asking_engine(f"build {tag}"):
            steps = list(
                client().api.build(
                    fileobj=context,
                    custom_context=True,
                    tag=tag,
                    buildargs=arguments,
                    network_mode=None if network else "none",
                    rm=True,
                    forcerm=True,
                    decode=True,
                    timeout=_BUILD_SECONDS,
                )
            )
    if failure := next((step["error"] for step in steps if "error" in step), None):
        log = "".join(text for step in steps if not (text := step.get("stream", "")).startswith("Removing"))
        advice = f" If containers have no network, set {BASE_VARIABLE}={BOOTSTRAP}." if network else ""
        raise HarnessError(f"the image {tag} did not build: {last_words(log)} ({failure[-80:]}).{advice}")
