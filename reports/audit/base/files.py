"""Turns paths, folders, globs and URIs into a list of files, each of which Spark will really read."""

import bz2
import glob
import os
import re
import stat
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from pyspark import SparkContext

from onemaster.core.text import GZIP_MAGIC, unreadable
from onemaster.reports.history.reading import HISTORY_SUFFIXES, HistoryError

_BZIP2_MAGIC = re.compile(rb"BZh[1-9]1AY&SY")
_CODEC_SUFFIXES = (".gz", ".bz2", ".zst", ".zstd", ".gzip", ".lz4", ".snappy", ".deflate")
_COMPRESSION_RATIO = 10
_BOOKKEEPING = re.compile(r"\..*|_(SUCCESS|temporary|(spark_|common_)?metadata|(started|committed)_.*)")


@dataclass(frozen=True)
class LogFile:
    name: str
    """As the user knows it."""
    uri: str
    """As Hadoop knows it, with no escapes."""
    size: int
    local: bool = True
    folder: str | None = None
    """The URI of the named folder that it was found in."""
    encoding: str = "utf-8"
    compression: str = ""
    """The suffix that its content calls for."""
    wrapper: str | None = None
    spread: bool = False
    """Its JSON is one list, or has records that span lines."""
    node: str | None = None
    """Of a broker's log."""
    year: int = 1970
    """When it was last written."""

    @property
    def real_path(self) -> str:
        return self.uri.removeprefix("file:")

    @property
    def text_size(self) -> int:
        """An estimate, if it is compressed."""
        packed = self.compression or self.uri.endswith((*_CODEC_SUFFIXES, ".parquet"))
        return self.size * (_COMPRESSION_RATIO if packed else 1)

    @property
    def pattern(self) -> str:
        """Spark takes every path for a glob."""
        return re.sub(r"([\\*?\[\]{}])", r"\\\1", self.uri)

    @property
    def spark_path(self) -> str:
        """What `path_of` gives for the rows read from it."""
        return re.sub(r"^[^:/]+:(//[^/]*)?", "", self.uri)


def path_of(input_file_name: str) -> str:
    return unquote(urlsplit(input_file_name).path)


def is_uri(path: str) -> bool:
    return bool(re.match(r"[a-zA-Z][a-zA-Z0-9+.-]*:/", path)) and not os.path.exists(path)


def list_local(path: str) -> list[LogFile]:
    matches = [path] if os.path.lexists(path) else sorted(set(_expand(path)))
    if not matches:
        raise HistoryError(f"{path}: no such file or folder")
    try:
        return [file for match in matches for file in _local_files(match)]
    except OSError as error:
        raise HistoryError(f"cannot read {error.filename}: {error.strerror}") from error


def _expand(pattern: str) -> list[str]:
    """A glob, with {a,b} as a shell and Hadoop read it."""
    if found := re.fullmatch(r"(.*?)\{([^{}]*,[^{}]*)\}(.*)", pattern):
        return [match for each in found[2].split(",") for match in _expand(found[1] + each + found[3])]
    return glob.glob(pattern, recursive=True)


def _local_files(path: str) -> list[LogFile]:
    if not os.path.isdir(path):
        return [_local_file(path)]

    def refuse(error: OSError) -> None:
        raise error

    names, visited = [], set()
    for folder, folders, files in os.walk(path, onerror=refuse, followlinks=True):
        if os.path.realpath(folder) in visited:
            folders.clear()
            continue
        visited.add(os.path.realpath(folder))
        names += [os.path.join(folder, file) for file in files]
    return [
        replace(_local_file(name), folder=f"file:{os.path.realpath(path)}") for name in _logs(path, names)
    ]


def _local_file(name: str) -> LogFile:
    status = os.stat(name)
    if not stat.S_ISREG(status.st_mode):
        raise HistoryError(f"{name} is not a regular file. Spark reads in parallel, so save it to one first.")
    year = time.gmtime(status.st_mtime).tm_year
    return LogFile(name, f"file:{os.path.realpath(name)}", status.st_size, year=year)


def list_remote(spark: SparkContext, uri: str) -> list[LogFile]:
    system, path = _hadoop(spark, uri)
    found, year = [], time.gmtime().tm_year
    for match in system.globStatus(path) or ():
        root = match.getPath().toString()
        sizes, listing = {}, system.listFiles(match.getPath(), True)
        while listing.hasNext():
            status = listing.next()
            sizes[status.getPath().toString()] = status.getLen()
        folder = root if match.isDirectory() else None
        names = _logs(root, sizes) if folder else sizes
        found += [LogFile(name, name, sizes[name], local=False, folder=folder, year=year) for name in names]
    if not found:
        raise HistoryError(f"{uri}: no such file or folder")
    return found


def _hadoop(spark: SparkContext, uri: str) -> tuple[Any, Any]:
    jvm: Any = spark._jvm
    path = jvm.org.apache.hadoop.fs.Path(uri)
    return path.getFileSystem(spark._jsc.hadoopConfiguration()), path


def exists_remotely(spark: SparkContext, uri: str) -> bool:
    system, path = _hadoop(spark, uri)
    return bool(system.exists(path))


def copy_to_remote(spark: SparkContext, local: Path, uri: str) -> None:
    system, path = _hadoop(spark, uri)
    system.delete(path, True)
    system.copyFromLocalFile(_hadoop(spark, f"file:{local}")[1], path)


def _logs(folder: str, names: Iterable[str]) -> list[str]:
    """Every file, but for bookkeeping; from a run of this suite or of Jepsen, only the histories."""
    paths = {
        PurePosixPath(name): name
        for name in names
        if not any(map(_BOOKKEEPING.fullmatch, name[len(folder) :].split("/")))
    }
    histories = {path for path in paths if re.fullmatch(r"history\.(jsonl|edn)(\.gz)?", path.name)}
    above_histories = {parent for path in histories for parent in path.parents}
    runs = {path.parent for path in paths if path.name == "results.json"} & above_histories
    # One scenario's folder, or a run that was killed before it wrote its results, shows by its node logs.
    with_node_logs = {parent for path in paths if path.suffix == ".log" for parent in path.parents}
    runs |= {path.parent for path in histories} & with_node_logs
    runs |= {path.parent for path in histories if ".edn" in path.suffixes}
    kept = [
        name
        for path, name in paths.items()
        if path in histories or name.endswith(HISTORY_SUFFIXES) or runs.isdisjoint(path.parents)
    ]
    if not kept:
        raise HistoryError(f"{folder} holds no files")
    return sorted(kept)


def distinct(files: Iterable[LogFile]) -> list[LogFile]:
    """A file read twice would make every message in it look duplicated."""
    return list(
        {file.spark_path if file.uri.startswith("file:") else file.uri: file for file in files}.values()
    )


def read_head(spark: SparkContext | None, file: LogFile, size: int) -> tuple[bytes, str, bool]:
    """Up to `size` bytes, decompressed; the suffix that the compression needs; and whether that is all."""
    try:
        stored = _stored_head(spark, file, size)
        if stored.startswith(GZIP_MAGIC):
            return _unpack(stored, size, ".gz", file)
        if _BZIP2_MAGIC.match(stored):
            return _unpack(_stored_head(spark, file, max(size, 2**20)), size, ".bz2", file)
    except (OSError, zlib.error) as error:
        raise HistoryError(unreadable(file.name, error)) from error
    return stored, "", len(stored) >= file.size


def _unpack(stored: bytes, size: int, suffix: str, file: LogFile) -> tuple[bytes, str, bool]:
    unpacker = zlib.decompressobj(wbits=31) if suffix == ".gz" else bz2.BZ2Decompressor()
    head = unpacker.decompress(stored, size)
    if len(stored) >= file.size and len(head) < size and not unpacker.eof:
        raise HistoryError(f"cannot read {file.name}: the compressed data ends early")
    return head, suffix, unpacker.eof and not unpacker.unused_data


def _stored_head(spark: SparkContext | None, file: LogFile, size: int) -> bytes:
    if file.local or spark is None:
        with open(file.name, "rb") as stream:
            return stream.read(size)
    system, path = _hadoop(spark, file.uri)
    remote = system.open(path)
    try:
        return bytes(remote.readNBytes(size))
    finally:
        remote.close()


def readable_by_spark(file: LogFile, links: Iterator[Path]) -> LogFile:
    """Spark skips _names and .names in silence, trips on colons, and knows gzip only by its suffix."""
    base, suffix = file.uri.rpartition("/")[2], file.compression
    named_for_content = base.endswith(suffix) if suffix else not base.endswith(_CODEC_SUFFIXES)
    hidden = base.startswith(("_", ".")) or base.endswith("._COPYING_")
    if named_for_content and not hidden and not re.search(r"[:\\\ud800-\udfff]", file.spark_path):
        return file
    if not file.local:
        ending = f"end in {suffix}" if suffix else "have no compression suffix"
        raise HistoryError(
            f"Spark cannot read {file.name}: its name must {ending}, hold no colon, and not "
            "begin with _ or a dot"
        )
    link = next(links).with_suffix(suffix)
    link.symlink_to(os.path.realpath(file.name))
    return replace(file, uri=f"file:{link}", folder=None)


def patterns(files: Sequence[LogFile]) -> list[str]:
    return [file.pattern for file in files]
