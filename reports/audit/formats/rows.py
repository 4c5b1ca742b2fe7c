"""What the readers in Spark SQL share."""

from pyspark.sql import DataFrame

from onemaster.reports.audit.base import sql
from onemaster.reports.history import spelling

NO_TEXT = "cast(NULL AS string)"
_OPTIONAL = ("node", "sub", "dlq", "drained", "scope", "problem")
_ZONE = r"(?:Z|[+-]\d\d:?\d\d)"


def event_rows(frame: DataFrame) -> DataFrame:
    """Records, from columns `file`, `line`, `ts` in microseconds, `event`, `id`, `dest` and optional ones."""
    present = frame.columns
    return sql.select(
        frame,
        "file",
        "id",
        "dest",
        line="left(line, 200)",
        ours="event",
        micros=f"if(ts BETWEEN 0 AND {spelling.LATEST_MICROSECOND}, ts, NULL)",
        **{name: f"cast({name} AS string)" if name in present else NO_TEXT for name in _OPTIONAL},
    )


def iso_time(value: str, timezone: str | None) -> str:
    """The zone is always spelled out, so the session's own never matters."""
    zone = spelling.parse_region(timezone or "UTC")
    zoned = sql.matches(value, rf":\d\d(?:[.,]\d+)?{_ZONE}$")
    text = f"concat(translate({value}, ',', '.'), if({zoned}, '', {sql.text(f' {zone}')}))"
    return f"unix_micros(try_cast({text} AS timestamp))"
