"""The logs beside a history, cut to what a page can hold, and placed in the history's time."""

import re
from collections.abc import Collection, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from onemaster.reports.history.events import MICROSECONDS
from onemaster.reports.history.masking import mask
from onemaster.reports.verdicts.folders import file_inside

MAX_LOGS = 16
HEAD_BYTES = 4000
TAIL_BYTES = 12_000

_WHOLE_BYTES = 16 << 20
_STAMP = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d{1,6})?")
_ZONE_STEP = 15 * 60 * MICROSECONDS


class LogLine(NamedTuple):
    text: str
    ts: int | None


class Log(NamedTuple):
    name: str
    path: Path
    lines: list[LogLine]

    def line_at(self, ts: int) -> int | None:
        """The number of the last line that was written by then."""
        written = [number for number, line in enumerate(self.lines, 1) if line.ts and line.ts <= ts]
        return written[-1] if written else None


def log_files(run_folder: Path, history: str) -> list[Path]:
    """Only those that lie inside the run folder."""
    if not file_inside(run_folder, history):
        return []
    beside = sorted((run_folder / history).parent.glob("*.log"))
    return [path for path in beside if file_inside(run_folder, path.absolute())]


def read_log(
    path: Path, starts: Mapping[str, int], secrets: Collection[str] = (), *, whole: bool = False
) -> Log:
    """`starts` holds when each node was first started."""
    try:
        texts = mask(_excerpt(path, _WHOLE_BYTES if whole else HEAD_BYTES), secrets).splitlines()
    except OSError as error:
        texts = [f"[cannot be read: {error.strerror}]"]
    stamps = [_stamp(text) for text in texts]
    first = next(filter(None, stamps), None)
    if first is None or path.stem not in starts:
        return Log(path.stem, path, [LogLine(text, None) for text in texts])
    # A log names no time zone, but its first line comes within moments of the node's start.
    zone = round((first - starts[path.stem]) / _ZONE_STEP) * _ZONE_STEP
    return Log(
        path.stem, path, [LogLine(text, ts and ts - zone) for text, ts in zip(texts, stamps, strict=True)]
    )


def _excerpt(path: Path, head_bytes: int) -> str:
    """Cut between lines, since half a password would not be recognised."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= head_bytes + TAIL_BYTES:
            content = file.read(head_bytes + TAIL_BYTES)
        else:
            head = file.read(head_bytes).rpartition(b"\n")[0]
            file.seek(size - TAIL_BYTES)
            tail = file.read(TAIL_BYTES).partition(b"\n")[2]
            content = head + f"\n[{size - len(head) - len(tail):,} bytes left out]\n".encode() + tail
    return content.decode("utf-8-sig", "replace")


def _stamp(text: str) -> int | None:
    if not (found := _STAMP.search(text[:60])):
        return None
    try:
        return round(datetime.fromisoformat(found[0]).replace(tzinfo=UTC).timestamp() * MICROSECONDS)
    except ValueError:
        return None
