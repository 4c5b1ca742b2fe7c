"""Reads the TOML files that users keep, as people save them."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from onemaster.core.text import READ_ERRORS, open_text

MAX_CHARACTERS = 1024 * 1024


class TomlError(Exception):
    """The message names the file, the place and the cause."""


def read_toml(path: Path, format: int) -> dict[str, Any]:
    """The top-level keys come in lower case. A file that declares another `format` is refused."""
    try:
        with open_text(path) as file:
            text = file.read(MAX_CHARACTERS + 1)
        if len(text) > MAX_CHARACTERS:
            raise TomlError(f"{path} is over {MAX_CHARACTERS:,} characters")
        text.encode()
        document = lower_keys(tomllib.loads(text.lstrip("\ufeff")), str(path))
    except UnicodeEncodeError as error:
        line = text.count("\n", 0, error.start) + 1
        raise TomlError(f"{path}:{line} is not UTF-8; save the file as UTF-8") from error
    except READ_ERRORS as error:
        raise TomlError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    except (ValueError, RecursionError) as error:  # a number too long to convert is no TOMLDecodeError
        raise TomlError(f"{path} is not valid TOML: {error}") from error
    if str(declared := document.pop("format", format)) != str(format):
        raise TomlError(f"{path} has format {declared!r}; this onemaster reads {format}")
    return document


def lower_keys(table: Mapping[str, Any], place: str) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise TomlError(f"{place}: a key is given twice, in different letter case")
    return lowered
