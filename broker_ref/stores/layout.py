"""Where things are in a data directory.

lock             what the nodes compete for
journal/         numbered segments
current          only where a slave has made a copy: the name of the folder to use instead of journal/
"""

import os
import re
import shutil
from pathlib import Path

from onemaster.broker_ref.errors import Refusal
from onemaster.broker_ref.stores.files import sync_directory

LOCK = "lock"

_SEGMENT = re.compile(r"[0-9]{10}\.log")
_JOURNAL = re.compile(r"journal(-[0-9a-f]{16})?")


def journal_folder(data_directory: Path) -> Path:
    pointer = data_directory / "current"
    try:
        name = pointer.read_text(errors="replace").strip()
    except FileNotFoundError:
        return data_directory / "journal"
    if not _JOURNAL.fullmatch(name) or not (data_directory / name).is_dir():
        raise Refusal(f"{pointer} names {name[:40]!r}, which is not a journal folder beside it")
    return data_directory / name


def new_copy_folder(data_directory: Path) -> Path:
    """A name of its own, so that copying one data directory over another cannot mix two journals."""
    return data_directory / f"journal-{os.urandom(8).hex()}"


def adopt(copy: Path) -> None:
    """Make a whole copy the journal, in one step."""
    draft = copy.parent / "current.new"
    with draft.open("w") as file:
        file.write(f"{copy.name}\n")
        file.flush()
        os.fsync(file.fileno())
    draft.replace(copy.parent / "current")
    sync_directory(copy.parent)


def remove_other_journals(data_directory: Path) -> None:
    current = journal_folder(data_directory)
    for folder in data_directory.iterdir():
        if _JOURNAL.fullmatch(folder.name) and folder != current:
            shutil.rmtree(folder, ignore_errors=True)


def segment_path(folder: Path, number: int) -> Path:
    return folder / f"{number:010}.log"


def segment_numbers(folder: Path) -> list[int]:
    try:
        return sorted(int(name[:10]) for name in os.listdir(folder) if _SEGMENT.fullmatch(name))
    except FileNotFoundError:
        return []
