import secrets
import shutil

import pytest

from onemaster.core.errors import SetupError
from onemaster.topologies.contracts.driver import Platform
from onemaster.topologies.runtimes.docker.engine.connection import PRIVATE_VARIABLE, client
from onemaster.topologies.runtimes.docker.engine.container import Container, ContainerSpec
from onemaster.topologies.runtimes.docker.images import building
from onemaster.topologies.runtimes.docker.images.recipes import PLATFORMS, Recipe


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "Dockerfile").write_text("ARG BASE\nFROM $BASE\nCOPY word /word\n")
    (tmp_path / "word").write_text("one")
    name = f"trial-{secrets.token_hex(4)}"
    yield Recipe(name, folder=tmp_path)
    for tag in (tag for image in client().images.list() for tag in image.tags if name in tag):
        client().images.remove(tag)


def word_in(image):
    container = Container(ContainerSpec("reader", image, ["cat", "/word"]))
    try:
        container.wait(60)
        return container.output()
    finally:
        container.remove()


def test_an_image_is_built_again_only_when_its_files_change(recipe, monkeypatch):
    first = building.ensure_image(recipe)
    (recipe.folder / "word").write_text("two")
    second = building.ensure_image(recipe)
    assert [word_in(first), word_in(second)] == ["one", "two"]
    (recipe.folder / "word").write_text("one")
    monkeypatch.setattr(building, "_build", None)
    assert building.ensure_image(recipe) == first


def test_an_ordinary_base_image_is_built_on(recipe, monkeypatch):
    base = building.ensure_image(recipe)
    (recipe.folder / "Dockerfile").write_text("ARG BASE\nFROM $BASE\nRUN echo ' more' >>/word\n")
    monkeypatch.delenv(PRIVATE_VARIABLE, raising=False)
    monkeypatch.setenv(building.BASE_VARIABLE, base)
    assert word_in(building.ensure_image(recipe)) == "one more\n"


@pytest.mark.skipif(not shutil.which("mmdebstrap"), reason="needs mmdebstrap")
def test_debian_is_bootstrapped_if_no_registry_answers_unless_a_base_was_named(recipe, monkeypatch):
    nowhere, news = "127.0.0.1:1/debian:none", []
    monkeypatch.delenv(PRIVATE_VARIABLE, raising=False)
    monkeypatch.setenv(building.BASE_VARIABLE, nowhere)
    with pytest.raises(SetupError, match=building.BASE_VARIABLE):
        building.ensure_image(recipe)
    monkeypatch.delenv(building.BASE_VARIABLE)
    monkeypatch.setattr(building, "_USUAL_BASE", nowhere)
    assert word_in(building.ensure_image(recipe, news.append)) == "one"
    assert "bootstrapped instead" in " ".join(news)


def test_a_failed_build_says_why(recipe):
    (recipe.folder / "Dockerfile").write_text("ARG BASE\nFROM $BASE\nRUN echo the$((1+1))cause; false\n")
    with pytest.raises(SetupError, match=r"did not build.*the2cause"):
        building.ensure_image(recipe)


def test_what_a_private_engine_cannot_download_is_named(monkeypatch):
    building.ensure_image(PLATFORMS[Platform.SHELL])
    monkeypatch.setenv(PRIVATE_VARIABLE, "yes")
    with pytest.raises(SetupError, match="docker load"):
        building.ensure_pulled("onemaster/absent:1", print)
    with pytest.raises(SetupError, match="must be downloaded"):
        building.download(Recipe("absent", ("hello",)), print)
