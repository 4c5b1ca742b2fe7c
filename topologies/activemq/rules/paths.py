"""Compares directories by their names alone."""

import posixpath
import re

from onemaster.topologies.activemq.model import Setting

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")


def normal(path: str) -> str:
    return posixpath.normpath(path.removeprefix("file:").replace("\\", "/")).replace("//", "/")


def is_relative(directory: Setting[str]) -> bool:
    """False where a placeholder begins the path."""
    return not directory.text.startswith("${") and not _ABSOLUTE.match(normal(directory.text))


def differ(one: Setting[str], other: Setting[str]) -> bool:
    """Raises `Undecided` unless what follows the last placeholder already tells them apart."""
    if not (one.known and other.known):
        ends = [_known_end(one), _known_end(other)]
        if not (ends[0].endswith(ends[1]) or ends[1].endswith(ends[0])):
            return True
    return normal(one.value) != normal(other.value)


def share_a_root(one: Setting[str], other: Setting[str]) -> bool:
    """Whether both lie under one top-level folder, and so may be on one mount."""
    return normal(one.text).lstrip("/").split("/")[0] == normal(other.text).lstrip("/").split("/")[0]


def _known_end(directory: Setting[str]) -> str:
    if directory.known:
        return normal(directory.text)
    end = directory.text.rpartition("}")[2]
    return "" if ".." in end else normal("_" + end)[1:]
