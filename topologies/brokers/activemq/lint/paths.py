"""Compares directories by their names alone."""

import posixpath
import re

from onemaster.topologies.brokers.activemq.xml.model import HOST_NAME, Setting

_ABSOLUTE = re.compile(r"/|[A-Za-z]:/")
_VARYING = re.compile(rf"\$\{{[^}}]*\}}|{HOST_NAME}")
_SHARED = re.compile(r"^//|(?<![a-z])(?:shared|nfs|efs|nas|cifs|smb|(?:gluster|ceph)(?:fs)?)(?![a-z])", re.I)


def normal(path: str) -> str:
    return posixpath.normpath(path.removeprefix("file:").replace("\\", "/")).replace("//", "/")


def is_relative(directory: Setting[str]) -> bool:
    """False where a placeholder begins the path."""
    return not directory.text.startswith("${") and not _ABSOLUTE.match(normal(directory.text))


def differ(one: Setting[str], other: Setting[str]) -> bool:
    """Raises `Undecided` unless what follows the last placeholder already tells them apart."""
    if HOST_NAME in one.text + other.text:
        return True
    if not (one.known and other.known):
        ends = [_known_end(one), _known_end(other)]
        if not (ends[0].endswith(ends[1]) or ends[1].endswith(ends[0])):
            return True
    return normal(one.value) != normal(other.value)


def is_beside(directory: Setting[str], store: Setting[str]) -> bool:
    """Whether the parent of one, if it is not a root, holds the other: they are then likely on one mount."""
    if "${?}" in directory.text or any(each not in store.text for each in _VARYING.findall(directory.text)):
        return False
    one, other = (normal(each.text).split("/") for each in (directory, store))
    depth = max(min(len(one), len(other)) - 1, 2 if _ABSOLUTE.match(normal(store.text)) else 1)
    return one[:depth] == other[:depth]


def is_named_as_shared(directory: Setting[str]) -> bool:
    return bool(_SHARED.search(directory.text.replace("\\", "/"))) and not _VARYING.search(directory.text)


def _known_end(directory: Setting[str]) -> str:
    if directory.known:
        return normal(directory.text)
    end = directory.text.rpartition("}")[2]
    return "" if ".." in end else normal("_" + end)[1:]
