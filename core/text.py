"""Reads text as people save it: gzipped or not, in any UTF, with any line ending."""

import gzip
import io
import json
import tomllib
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from onemaster.core.errors import SetupError

GZIP_MAGIC = b"\x1f\x8b"
READ_ERRORS = (OSError, EOFError, zlib.error, UnicodeError)
MAX_BYTES = 2**20
# Latin-1 is what Western editors mean by "ANSI", and Java's own for properties.
USUAL_ENCODINGS = (
    "utf-8-sig",
    "utf-8",
    "latin-1",
    *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be")),
)


def read_bytes(path: Path | str) -> bytes:
    try:
        with _unpacked(path) as file:
            data = file.read(MAX_BYTES + 1)
    except READ_ERRORS as error:
        raise SetupError(unreadable(path, error)) from None
    if len(data) > MAX_BYTES:
        raise SetupError(f"{path}: is larger than the limit of {MAX_BYTES // 2**20} MiB")
    return data


def read_text(path: Path | str, encodings: Sequence[str] | None = USUAL_ENCODINGS) -> str:
    """A whole file that a user writes, with bare line feeds. No `encodings` is any, for XML names its own."""
    import chardet  # here, since it would slow the start of each broker that a run makes

    data = read_bytes(path)
    found = chardet.detect(
        data, max_bytes=MAX_BYTES, include_encodings=encodings, no_match_encoding="latin-1"
    )
    with suppress(UnicodeError):
        if found["encoding"]:
            return io.TextIOWrapper(io.BytesIO(data), found["encoding"]).read().lstrip("\ufeff")
    raise SetupError(f"{path}: is not text: save it as UTF-8")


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
