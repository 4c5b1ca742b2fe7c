"""The Spark job that finds loss and duplication in large logs. docs/audit.md describes it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

__all__ = ["classify_messages"]


def classify_messages(
    events: "DataFrame", *, drained: bool = False, settle: float | None = None, allow_unreadable: int = 0
) -> "DataFrame":
    """One row for each message in `events`, which has the columns of a history.

    `events` is evaluated now, and Spark keeps the shuffled events for as long as the result lives.
    Raises `HistoryError` if a column is missing or more than `allow_unreadable` rows are unreadable.
    """
    from onemaster.reports.audit import job  # imports pyspark, which is optional
    from onemaster.reports.audit.base.options import Judging

    return job.classify_frame(events, Judging(drained, settle, allow_unreadable))
