"""Reads text as people save it: gzipped or not, in any UTF, with any line ending."""

import gzip
import io
import json
import tomllib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import charset_normalizer
from charset_normalizer.utils import any_specified_encoding

from onemaster.core.errors import SetupError

GZIP_MAGIC = b"\x1f\x8b"
READ_ERRORS = (OSError, EOFError, zlib.error, UnicodeError)
MAX_BYTES = 2**20

# The last two are what Western editors mean by "ANSI", and Java's own encoding for properties.
_ENCODINGS = (
    "utf_8",
    "utf_16",
    "utf_16_le",
    "utf_16_be",
    "utf_32",
    "utf_32_le",
    "utf_32_be",
    "cp1252",
    "latin_1",
)


def read_text(path: Path | str, *, xml: bool = False) -> str:
    """A whole file that a user writes, with bare line feeds. Only XML may declare an encoding of its own."""
    try:
        with _unpacked(path) as file:
            data = file.read(MAX_BYTES + 1)
    except READ_ERRORS as error:
        raise SetupError(unreadable(path, error)) from None
    if len(data) > MAX_BYTES:
        raise SetupError(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MiB")
    declared = any_specified_encoding(data, 200) if xml else None
    encodings = [*_ENCODINGS, *filter(None, [declared])]
    text = charset_normalizer.from_bytes(data, cp_isolation=encodings, preemptive_behaviour=xml).best()
    if text is None:
        raise SetupError(f"{path}: is not text in a known encoding: save it as UTF-8")
    return io.StringIO(str(text).lstrip("\ufeff"), newline=None).read()


def read_toml(path: Path, format: int | None = None) -> dict[str, Any]:
    """Without its `format`. A newer file is refused for being newer, before any key is looked at."""
    try:
        document = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:  # a number too long to convert is no TOMLDecodeError
        raise SetupError(f"{path}: is not valid TOML: {error}") from None
    for key in [key for key in document if format and key.lower() == "format"]:
        if (declared := document.pop(key)) not in (format, str(format)) or declared is True:
            shown = declared if isinstance(declared, str) or declared in range(1000) else "something else"
            raise SetupError(f"{path}: has format {shown!r:.40}; this onemaster reads format {format}")
    return document


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A log of any size. Bytes that are not UTF-8 come as lone surrogates, so a bad line spoils no other."""
    with _unpacked(path) as file:
        encoding = detect_encoding(file.peek(4))
        yield io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8" else "replace")


def detect_encoding(head: bytes) -> str:
    """Of a log. The name has the byte order, so that a piece can be read alone; a mark decodes as U+FEFF."""
    name = json.detect_encoding(head).removesuffix("-sig")
    return f"{name}-{'le' if head[0] == 0xFF else 'be'}" if name in ("utf-16", "utf-32") else name


def unreadable(path: Path | str, error: Exception) -> str:
    return f"{path}: cannot be read: {getattr(error, 'strerror', None) or error}"


@contextmanager
def _unpacked(path: Path | str) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    with open(path, "rb") as stored:
        yield gzip.GzipFile(fileobj=stored) if stored.peek(2).startswith(GZIP_MAGIC) else stored
