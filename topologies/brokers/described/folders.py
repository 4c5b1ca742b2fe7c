"""The folders of this machine that a driver file needs, such as the broker's release."""

import os
import re
from pathlib import Path

from onemaster.topologies.brokers.described.tables import Value, beside, inner_path


def find_folders(table: Value) -> dict[str, Path]:
    return {name: _find(name, value) for name, value in table.entries()}


def _find(name: str, value: Value) -> Path:
    if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII):
        raise value.place.error("a folder's name is a letter, then letters, digits or _")
    table = value.table("path", "variable", "holds", "hint")
    path, variable, holds, hint = (each.line("") for each in table.values())
    if not (path or variable):
        raise value.place.error("needs a path, a variable of the environment, or both")
    mend = f". {hint}" if hint else ""
    if chosen := variable and os.environ.get(variable):
        folder, origin = Path(chosen), f" (from ${variable})"
    elif path:
        folder, origin = beside(value.place, path), ""
    else:
        raise value.place.error(f"${variable} is not set{mend}")
    # os.path's tests answer "no" where Path's raise, as for a name that is too long.
    if not os.path.isdir(folder):
        raise value.place.error(f"there is no folder {folder}{origin}{mend}")
    if holds and not os.path.exists(folder / inner_path(holds, table["holds"].place, "the folder")):
        raise value.place.error(f"{folder}{origin} holds no {holds}{mend}")
    return folder.resolve()
