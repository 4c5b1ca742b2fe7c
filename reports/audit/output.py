"""Writes `--out`: the messages that are not `ok` as CSV and Parquet, the summary, and its page."""

import json
import os
import shutil
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl
from pyspark import RDD, SparkContext

from onemaster.reports.audit.base import files
from onemaster.reports.history.classes import CLASSES
from onemaster.reports.history.reading import HistoryError
from onemaster.reports.render.html.pages import audit_page

MESSAGES = "messages.parquet"
SHEET = "messages.csv"
SUMMARY = "summary.json"
PAGE = "report.html"
MAX_SORTED_ROWS = 2_000_000


@dataclass(frozen=True)
class Output:
    folder: str
    overwrite: bool = False
    """Replace an earlier audit's four entries. Nothing else in the folder is ever touched."""

    @property
    def remote(self) -> bool:
        return files.is_uri(self.folder)

    def check(self, spark: SparkContext | None = None) -> None:
        """Refuse before the work rather than after it. A URI needs the session."""
        for entry in (f"{self.folder.rstrip('/')}/{name}" for name in (MESSAGES, SHEET, SUMMARY, PAGE)):
            taken = files.exists_remotely(spark, entry) if spark and self.remote else os.path.lexists(entry)
            if taken and not self.overwrite:
                raise HistoryError(f"{entry} exists. Choose another --out, or add --overwrite.")
        if not self.remote:
            folder = Path(self.folder).absolute()
            nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
            if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):
                raise HistoryError(f"cannot write to {self.folder}: {nearest} is not a writable folder")

    def write(self, spark: SparkContext, anomalies: "RDD[pl.DataFrame]", summary: dict[str, Any]) -> None:
        """The driver takes the messages a piece at a time, since the sheet is one file."""
        try:
            if not self.remote:
                Path(self.folder).mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(
                prefix=".onemaster-", dir=None if self.remote else self.folder
            ) as made:
                _write_entries(Path(made), anomalies, summary)
                for entry in Path(made).iterdir():
                    self._put(spark, entry)
        except OSError as error:
            raise HistoryError(f"cannot write to {self.folder}: {error.strerror or error}") from error

    def _put(self, spark: SparkContext, entry: Path) -> None:
        target = f"{self.folder.rstrip('/')}/{entry.name}"
        if self.remote:
            files.copy_to_remote(spark, entry, target)
            return
        if os.path.isdir(target) and not os.path.islink(target):
            shutil.rmtree(target)
        elif os.path.lexists(target):
            os.remove(target)
        entry.rename(target)


def _write_entries(folder: Path, anomalies: "RDD[pl.DataFrame]", summary: dict[str, Any]) -> None:
    (folder / MESSAGES).mkdir()
    for number, piece in enumerate(anomalies.toLocalIterator(prefetchPartitions=True)):
        piece.write_parquet(folder / MESSAGES / f"part-{number:05}.parquet", compression="snappy")
    messages = pl.scan_parquet(sorted((folder / MESSAGES).iterdir()), glob=False, hive_partitioning=False)
    if sum(count for name, count in summary["counts"].items() if name != "ok") <= MAX_SORTED_ROWS:
        messages = messages.sort(pl.col("class").cast(pl.Enum(CLASSES)), "ts", "dest", "id", "sub")
    # A spreadsheet would run a cell that begins like a formula.
    texts = pl.col("dest", "id", "sub", "node").str.replace(r"^(\s*[=+@-]|[\t\r\n])", "'${1}")
    time = pl.from_epoch("ts", "us").dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
    messages.with_columns(texts, time=time).drop("events").sink_csv(folder / SHEET)
    (folder / SUMMARY).write_text(json.dumps(summary, indent=1) + "\n")
    try:
        (folder / PAGE).write_bytes(audit_page(summary).encode())
    except Exception as error:
        print(f"onemaster: no report was drawn, which changes no verdict: {error}", file=sys.stderr)
