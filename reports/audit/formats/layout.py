"""What every format has in common: a look at a file's beginning, and a way to read files like it.

A reader gives *records*: the columns `line`, any of the fields as text, and any of these:

    ours     the event by our name for it, where the format or a pattern knows it
    micros   the time, where the format has made a number of it
    stamp    the time that a container's wrapping gives
    talk     true if the line is no record
    problem  why the line is unreadable
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import polars as pl
from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.history import spelling
from onemaster.reports.history.reading import HistoryError


@dataclass(frozen=True)
class Head:
    """The whole lines at the start of a file, with any wrapping taken off."""

    file: LogFile
    lines: list[str]


class Layout:
    """Subclasses are frozen dataclasses."""

    name: ClassVar[str]
    only_suspects: ClassVar[bool] = False
    records_acks: ClassVar[bool] = False
    """Its reader says what is consumed, so a log with no ack does not come from auto-acknowledging."""
    reads_in_batches: ClassVar[bool] = False
    """One line may tell of the consumption of any number of messages."""
    by_a_broker: ClassVar[bool] = False
    """Its file is its node, and the readers of its topics may be passing ones that are owed nothing."""

    @property
    def in_one_piece(self) -> bool:
        """A record may span lines."""
        return False

    @property
    def confirms_only_by_delivery(self) -> bool:
        """A send that was lost looks just like one that was rolled back."""
        return False

    def notes(self, reading: Reading) -> list[str]:
        """What this format cannot show, and what it takes for a confirmed consumption."""
        return []


class LineLayout(Layout, ABC):
    """Each line stands alone, so a task reads its own stretch of the file."""

    @abstractmethod
    def records(self, lines: pl.DataFrame, reading: Reading) -> pl.DataFrame:
        """`lines` has `line`, and may have other columns of a record, which are kept."""


class SparkLayout(Layout, ABC):
    """Read in Spark SQL, all files with equal layouts together: a line may need others to make sense."""

    @abstractmethod
    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        """Records, each with its `file`."""


def match_columns(names: Sequence[str], reading: Reading) -> dict[str, list[str]]:
    """For each of our fields that they hold, the names that spell it."""
    plain = [(spelling.plain_name(name), name) for name in names]
    wanted = {field: spelling.plain_name(name) for field, name in reading.wanted.items()}
    found = {field: [name for key, name in plain if key == theirs] for field, theirs in wanted.items()}
    return {field: spellings for field, spellings in found.items() if spellings}


def missing_column(place: str, field: str, names: Sequence[str], reading: Reading) -> HistoryError:
    listed = ", ".join(name[:40] for name in names[:30])
    encoding = ' It is not UTF-8: name its encoding, such as "windows-1252".' * ("\ufffd" in listed)
    return HistoryError(
        f"{place} has no column {reading.wanted[field]!r}. It has: {listed}. "
        f"Name the right one with {reading.advice(field)}.{encoding}"
    )


def require_columns(
    place: str, names: Sequence[str], reading: Reading, required: Sequence[str]
) -> dict[str, str]:
    """A table's column for each field. None may be there twice."""
    found = match_columns(names, reading)
    for field in required:
        if field in reading.wanted and field not in found:
            raise missing_column(place, field, names, reading)
    for field, spellings in found.items():
        if len(spellings) > 1 and field != "client":
            raise HistoryError(f"{place} has {len(spellings)} columns for {field}: {', '.join(spellings)}")
    return {field: spellings[0] for field, spellings in found.items()}
