"""Turns a driver's Software into what a container needs: an image, folders and an environment."""

from pathlib import Path

import pymysql

import onemaster
from onemaster.topologies.contracts.driver import Platform, Software
from onemaster.topologies.runtimes.docker.images.building import ensure_image
from onemaster.topologies.runtimes.docker.images.recipes import PLATFORMS

_PACKAGE = Path(onemaster.__file__).parent
_DEPENDENCIES = Path(pymysql.__file__).parent.parent


def image_of(software: Software) -> str:
    return software.image or ensure_image(PLATFORMS[software.platform])


def folders_of(software: Software) -> list[Path]:
    """To mount read-only. onemaster is not built into an image, so that a container runs today's code."""
    folders = list(software.folders)
    if software.platform is Platform.PYTHON:
        # In a checkout, the package's folders are links that lead out of it.
        folders += [
            _DEPENDENCIES,
            _PACKAGE,
            *(each.resolve() for each in _PACKAGE.iterdir() if each.is_symlink()),
        ]
    return list(dict.fromkeys(folders))


def environment_of(software: Software) -> dict[str, str]:
    if software.platform is not Platform.PYTHON:
        return {}
    return {"PYTHONPATH": f"{_PACKAGE.parent}:{_DEPENDENCIES}"}
