"""A stretch of a local text file as columns of lines, in whichever encoding and compression it was saved."""

import bz2
import gzip
import io
from collections.abc import Iterator
from typing import IO, NamedTuple, cast

import polars as pl

from onemaster.core.text import READ_ERRORS, unreadable
from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.formats.json_documents import one_a_line
from onemaster.reports.history.reading import HistoryError

BYTE_ORDER_MARK = "\ufeff"
CHUNK_BYTES = 16 * 2**20


class Stretch(NamedTuple):
    """The lines that begin after `start`, and at or before `end`."""

    start: int = 0
    end: int | None = None


def is_splittable(file: LogFile) -> bool:
    return not (file.compression or file.wrapper or file.spread) and file.encoding == "utf-8"


def read_chunks(file: LogFile, stretch: Stretch = Stretch()) -> Iterator[pl.Series]:  # noqa: B008
    opener = {".gz": gzip.open, ".bz2": bz2.open}.get(file.compression, open)
    try:
        with cast("IO[bytes]", opener(file.real_path, "rb")) as stream:  # type: ignore[operator]
            yield from map(lines_of, _pieces(stream, file, stretch))
    except READ_ERRORS as error:
        raise HistoryError(unreadable(file.name, error)) from error


def _pieces(stream: IO[bytes], file: LogFile, stretch: Stretch) -> Iterator[bytes]:
    if file.encoding != "utf-8" or file.spread:
        with io.TextIOWrapper(stream, file.encoding, errors="replace") as text:
            if file.spread:
                texts = one_a_line(iter(lambda: text.read(CHUNK_BYTES), ""))
            else:
                texts = iter(lambda: text.read(CHUNK_BYTES) + text.readline(), "")
            yield from map(str.encode, texts)
        return
    if stretch.start:
        stream.seek(stretch.start)
        stream.readline()
    while stretch.end is None or stream.tell() <= stretch.end:
        size = CHUNK_BYTES if stretch.end is None else min(CHUNK_BYTES, stretch.end - stream.tell())
        if not (content := stream.read(size) + stream.readline()):
            return
        yield content


def lines_of(content: bytes) -> pl.Series:
    """Of UTF-8, in which a bad byte spoils only its own line."""
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if content.isascii():  # after a line of our own, so that no beginning passes for a compression's mark
        return pl.read_lines(b"\n" + content).to_series().slice(1).alias("line")
    text = content.decode(errors="replace")
    lines: pl.Series = pl.Series("line", [text.removesuffix("\n")]).str.split("\n")[0]
    # Files joined with cat have a mark in the middle.
    return (lines.str.strip_prefix(BYTE_ORDER_MARK) if BYTE_ORDER_MARK in text else lines).alias("line")
