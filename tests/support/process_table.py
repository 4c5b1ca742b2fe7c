"""Looks at processes, and never signals them."""

from pathlib import Path


def _stat(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
    except OSError:
        return []


def is_alive(pid):
    return _stat(pid)[:1] not in ([], ["Z"], ["X"])


def descendants(pid):
    """The command line of each, by pid."""
    found = {}
    for entry in Path("/proc").glob("[0-9]*"):
        if _stat(entry.name)[1:2] == [str(pid)]:
            try:
                found[entry.name] = (entry / "cmdline").read_text().replace("\0", " ")
            except OSError:
                continue
            found |= descendants(entry.name)
    return found
