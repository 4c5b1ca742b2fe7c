"""A history: its events, how it is read, and what became of each message."""

from onemaster.reports.history.reading import HistoryError

__all__ = ["HistoryError"]
