"""Writes `--out`: the anomalous messages as Parquet, and the summary and its page beside them."""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit import files
from onemaster.reports.history.reading import HistoryError
from onemaster.reports.render.html.pages import audit_page

MESSAGES = "messages.parquet"
SUMMARY = "summary.json"
PAGE = "report.html"


@dataclass(frozen=True)
class Output:
    folder: str
    overwrite: bool = False
    """Replace an earlier audit's three entries. Nothing else in the folder is ever touched."""

    @property
    def remote(self) -> bool:
        return files.is_uri(self.folder)

    def check(self, spark: SparkSession | None = None) -> None:
        """Refuse before the work rather than after it. A URI needs the session."""
        for entry in (f"{self.folder.rstrip('/')}/{name}" for name in (MESSAGES, SUMMARY, PAGE)):
            taken = files.exists_remotely(spark, entry) if spark and self.remote else os.path.lexists(entry)
            if taken and not self.overwrite:
                raise HistoryError(f"{entry} exists. Choose another --out, or add --overwrite.")
        if not self.remote:
            folder = Path(self.folder).absolute()
            nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
            if not (os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)):
                raise HistoryError(f"cannot write to {self.folder}: {nearest} is not a writable folder")

    def write(self, anomalies: DataFrame, summary: dict[str, Any]) -> None:
        base = self.folder.rstrip("/") if self.remote else f"file:{os.path.abspath(self.folder)}"
        anomalies.write.parquet(f"{base}/{MESSAGES}", mode="overwrite" if self.overwrite else "error")
        self._store(anomalies.sparkSession, SUMMARY, json.dumps(summary, indent=1).encode() + b"\n")
        try:
            self._store(anomalies.sparkSession, PAGE, audit_page(summary).encode())
        except Exception as error:
            print(f"onemaster: no report was drawn, which changes no verdict: {error}", file=sys.stderr)

    def _store(self, spark: SparkSession, name: str, content: bytes) -> None:
        if self.remote:
            files.write_remotely(spark, f"{self.folder.rstrip('/')}/{name}", content)
            return
        try:
            Path(self.folder, name).write_bytes(content)
        except OSError as error:
            raise HistoryError(f"cannot write {error.filename or self.folder}: {error.strerror}") from error
