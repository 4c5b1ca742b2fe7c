"""Tells from their names which files are one log that has rolled."""

import os
import re
from collections.abc import Sequence

_PACKED = re.compile(r"\.(gz|bz2)$")
_DATE = r"(?:19|20)\d\d[-_.]?[01]\d[-_.]?[0-3]\d(?:[-_.T]\d+)*"
_STAMP = re.compile(rf"[-_.]?(?<!\d){_DATE}(?!\d)")
_NUMBER_LAST = re.compile(r"(.*\.[A-Za-z]+)[-_.](\d+|old|bak|prev)")
_NUMBER_INSIDE = re.compile(r"(.*?)([-_.]?)(\d+)(\.[A-Za-z]+)")
_SHELF = re.compile(rf"archived?|old|rotated|(\w+=)?{_DATE}|(?:19|20)\d\d-[01]\d")


def log_names(paths: Sequence[str]) -> list[tuple[str, int | None]]:
    """For each path, the name of its log, and its number in that log if the files are numbered."""
    known = {_PACKED.sub("", path) for path in paths}
    return [_log_name(_PACKED.sub("", path), known) for path in paths]


def _log_name(path: str, known: set[str]) -> tuple[str, int | None]:
    folder, name = os.path.split(path)
    home = folder
    while _SHELF.fullmatch(os.path.basename(home)):
        home = os.path.dirname(home)
    number = None
    if name.startswith("part-"):
        name = "part-*"
    elif _STAMP.search(name):
        name = _STAMP.sub("", name).lstrip("-_")
    elif found := _NUMBER_LAST.fullmatch(name):
        name, number = found[1], int(found[2]) if found[2].isdigit() else None
    elif found := _NUMBER_INSIDE.fullmatch(name):
        # worker-1.log and worker-2.log are two logs, unless a worker.log stands beside them.
        live = found[1] + found[4]
        if found[2] == "." or not known.isdisjoint(os.path.join(each, live) for each in (folder, home)):
            name, number = live, int(found[3])
    if re.fullmatch(r"\d+\.log", name):  # Kubernetes numbers a container's restarts
        name, number = "*.log", None
    return os.path.join(home, name), number


def node_names(logs: Sequence[str]) -> list[str]:
    """What differs between the names of logs: a/broker.log and b/broker.log are `a` and `b`."""
    split = [re.sub(r"\.(log|txt|out)\b[^/]*$", "", log).split("/") for log in logs]
    for end in (0, -1):
        while split and min(map(len, split)) > 1 and len({parts[end] for parts in split}) == 1:
            for parts in split:
                del parts[end]
    return ["/".join(parts) for parts in split]
