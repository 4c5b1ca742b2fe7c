"""Reads and writes in a run's or an audit's folder, which may be someone else's."""

import json
import os
import secrets
from pathlib import Path
from typing import Any

from onemaster.core.errors import SetupError
from onemaster.core.text import READ_ERRORS, open_text, unreadable

MAX_JSON_CHARACTERS = 256 * 1024 * 1024


def file_inside(folder: Path, relative: str | Path) -> Path | None:
    """The regular file at that path, unless the path or a link leads out of the folder."""
    try:
        path = (folder / relative).resolve()
        return path if path.is_relative_to(folder.resolve()) and path.is_file() else None
    except (OSError, ValueError, RuntimeError):  # too long, a NUL, a loop of links
        return None


def read_document(folder: Path, name: str, known_format: int) -> dict[str, Any]:
    path = folder / name
    if not file_inside(folder, name):
        raise SetupError(f"{path} is missing, is no regular file, or is a link that leaves the folder")
    try:
        with open_text(path) as file:
            text = file.read(MAX_JSON_CHARACTERS + 1)
        if len(text) > MAX_JSON_CHARACTERS:
            raise SetupError(f"{path} is over {MAX_JSON_CHARACTERS:,} characters")
        document = json.loads(text.lstrip("\ufeff"))
    except READ_ERRORS as error:
        raise SetupError(unreadable(path, error)) from error
    except (ValueError, RecursionError) as error:
        raise SetupError(f"{path} is not valid JSON: {error}") from error
    if not isinstance(document, dict) or "format" not in document:
        raise SetupError(f'{path} is not onemaster\'s: it is no JSON object with a "format"')
    if document["format"] not in (known_format, str(known_format)):
        declared = repr(document["format"])[:40]
        raise SetupError(f"{path} has format {declared}; this onemaster reads format {known_format}")
    return document


def replace_file(path: Path, content: bytes) -> None:
    """In one step, so that a killed writer leaves the file whole. A link is replaced, never followed."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            file.write(content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
