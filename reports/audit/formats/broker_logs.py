"""What the brokers' own logs share: they name no node, and they print properties without escapes."""

import re
from collections.abc import Iterable, Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from onemaster.reports.audit.base import sql
from onemaster.reports.audit.base.files import LogFile
from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats.layout import Head
from onemaster.reports.history.reading import HistoryError

# A timestamp from its third digit on.
TIME_AFTER_CENTURY = r"\d\d-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"


def with_nodes(lines: DataFrame, files: Sequence[LogFile]) -> DataFrame:
    listed = [{"path": file.spark_path, "node": file.node} for file in files]
    table = sql.constant(listed, "array<struct<path: string, node: string>>")
    path = "url_decode(replace(regexp_replace(file, '^[^:/]+:(//[^/]*)?', ''), '+', '%2B'))"
    nodes = F.broadcast(lines.sparkSession.sql(f"SELECT inline({table})"))
    return sql.select(lines, "*", path=path).join(nodes, "path", "left")


def property_pattern(name: str) -> str:
    """For Java and Python alike. A value ends where the next `name=` or the map's end seems to be."""
    return rf"(?s)(?:[\[{{]|, ?){sql.escape(name)}=(.*?)(?:, ?[\w.$-]+=|\}}(?:, |\}}| \||$)|\]\]@|$)"


def require_property(head: Head, dumps: Iterable[str], reading: Reading) -> None:
    """Messages without the property keep the broker's id, so a misspelled name would go unnoticed."""
    seen = list(dumps)
    if (
        (name := reading.id_property)
        and seen
        and not re.search(property_pattern(name), "\n".join(head.lines))
    ):
        raise HistoryError(
            f"{head.file.name}: none of its first {len(seen):,} messages has the property {name!r}"
        )


def id_note(reading: Reading) -> list[str]:
    if reading.id_property:
        return []
    return [
        "Messages are told apart by the broker's ids, so a resend counts as a new one; see --id-property."
    ]
