"""What every format has in common: a look at a file's beginning, and a way to read files like it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from pyspark.sql import DataFrame, SparkSession

from onemaster.reports.audit.files import LogFile
from onemaster.reports.audit.options import Reading


@dataclass(frozen=True)
class Head:
    """The whole lines at the start of a file."""

    file: LogFile
    lines: list[str]


class Layout(ABC):
    """Subclasses are frozen dataclasses: files with equal layouts are read together."""

    name: ClassVar[str]
    only_suspects: ClassVar[bool] = False
    records_acks: ClassVar[bool] = False
    """Its reader says what is consumed, so a log with no ack does not come from auto-acknowledging."""
    reads_in_batches: ClassVar[bool] = False
    """One line may tell of the consumption of any number of messages."""

    @abstractmethod
    def read(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        """The columns of `rows.event_rows`."""

    def read_packed(self, spark: SparkSession, files: Sequence[LogFile], reading: Reading) -> DataFrame:
        """The same events, of which some may come in blocks: see `tally.PACKED`."""
        return self.read(spark, files, reading)

    def notes(self, reading: Reading) -> list[str]:
        """What this format cannot show, and what it takes for a confirmed consumption."""
        return []


class Recognised(NamedTuple):
    layout: Layout
    has_event: bool = True
    """The head proves that the file has a readable event."""
    has_acks: bool = True
    has_deliveries: bool = True
