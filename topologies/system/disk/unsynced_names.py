"""Remembers what each name stood for when its folder was last synced."""

import os
import shutil
from enum import Enum, auto
from pathlib import Path

_HIDDEN = ".fuse_hidden"  # libfuse's own name for a file that was removed while open


class _Was(Enum):
    ABSENT = auto()
    FOLDER = auto()


class UnsyncedNames:
    def __init__(self) -> None:
        # A descriptor keeps a file's contents after its name has gone.
        self._before: dict[Path, int | _Was] = {}

    def before_change(self, name: Path) -> None:
        if name in self._before or name.name.startswith(_HIDDEN):
            return
        if name.is_file():
            self._before[name] = os.open(name, os.O_RDONLY)
        else:
            self._before[name] = _Was.FOLDER if name.is_dir() else _Was.ABSENT

    def folder_moved(self, old: Path, new: Path) -> None:
        """The move itself counts as synced. What was unsynced inside stays so."""
        for name in [name for name in self._before if name.is_relative_to(old)]:
            self._drop(moved := new / name.relative_to(old))
            self._before[moved] = self._before.pop(name)

    def keep(self, folder: Path) -> None:
        for name in [name for name in self._before if name.parent == folder]:
            self._drop(name)

    def keep_all(self) -> None:
        for name in list(self._before):
            self._drop(name)

    def undo(self) -> None:
        for name, was in sorted(self._before.items()):  # a folder comes before what is in it
            if name.is_dir() and was is not _Was.FOLDER:
                shutil.rmtree(name)
            elif name.is_file():
                name.unlink()
            if not name.parent.is_dir():
                continue
            if was is _Was.FOLDER:
                name.mkdir(exist_ok=True)
            elif was is not _Was.ABSENT:
                shutil.copy(f"/proc/self/fd/{was}", name)
        self.keep_all()

    def _drop(self, name: Path) -> None:
        if isinstance(was := self._before.pop(name, None), int):
            os.close(was)
