"""A stretch of a local text file as columns of lines, in whichever encoding and compression it was saved."""

import bz2
import gzip
import io
from collections.abc import Iterator
from typing import IO, NamedTuple, cast

import polars as pl

from onemaster.core.text import READ_ERRORS, unreadable
from onemaster.reports.audit.files import LogFile
from onemaster.reports.history.reading import HistoryError

BYTE_ORDER_MARK = "\ufeff"
CHUNK_BYTES = 16 * 2**20


class Stretch(NamedTuple):
    """The lines that begin after `start`, and at or before `end`."""

    start: int = 0
    end: int | None = None


def is_splittable(file: LogFile) -> bool:
    return not (file.compression or file.wrapper) and file.encoding == "utf-8"


def read_chunks(file: LogFile, stretch: Stretch = Stretch()) -> Iterator[pl.Series]:  # noqa: B008
    opener = {".gz": gzip.open, ".bz2": bz2.open}.get(file.compression, open)
    try:
        with cast("IO[bytes]", opener(file.real_path, "rb")) as stream:  # type: ignore[operator]
            yield from map(lines_of, _texts(stream, file.encoding, stretch))
    except READ_ERRORS as error:
        raise HistoryError(unreadable(file.name, error)) from error


def _texts(stream: IO[bytes], encoding: str, stretch: Stretch) -> Iterator[str]:
    if encoding != "utf-8":
        with io.TextIOWrapper(stream, encoding, errors="replace") as text:
            yield from iter(lambda: text.read(CHUNK_BYTES) + text.readline(), "")
        return
    if stretch.start:
        stream.seek(stretch.start)
        stream.readline()
    while stretch.end is None or stream.tell() <= stretch.end:
        size = CHUNK_BYTES if stretch.end is None else min(CHUNK_BYTES, stretch.end - stream.tell())
        if not (content := stream.read(size) + stream.readline()):
            return
        yield content.decode(errors="replace")


def lines_of(text: str) -> pl.Series:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = pl.Series("line", [text]).str.split("\n")[0]
    if BYTE_ORDER_MARK in text:  # files joined with cat have one in the middle
        lines = lines.str.strip_prefix(BYTE_ORDER_MARK)
    return cast("pl.Series", lines.head(-1) if text.endswith("\n") else lines)
