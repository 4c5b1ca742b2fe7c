"""One line of a history. docs/history.md describes the format."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

HISTORY_FORMAT = 1
MICROSECONDS = 1_000_000

TEXT_FIELDS = ("id", "dest", "node", "client", "sub", "tx")


@dataclass(slots=True)
class Event:
    ts: int
    event: str
    id: str | None = None
    dest: str | None = None
    node: str | None = None
    client: str | None = None
    sub: str | None = None
    tx: str | None = None
    dlq: bool = False
    extra: Mapping[str, Any] = field(default_factory=dict)
    """Every other field of the line."""

    @classmethod
    def of(cls, ts: int, event: str, **fields: Any) -> "Event":
        """Build an event from fields that are already well typed, as a line would spell them."""
        named = {name: fields.pop(name) for name in (*TEXT_FIELDS, "dlq") if name in fields}
        return cls(ts, event, **named, extra={k: v for k, v in fields.items() if v is not None})

    def as_line(self) -> dict[str, Any]:
        line: dict[str, Any] = {"ts": self.ts, "event": self.event}
        line.update((name, value) for name in TEXT_FIELDS if (value := getattr(self, name)) is not None)
        if self.dlq:
            line["dlq"] = True
        line.update(self.extra)
        return line
