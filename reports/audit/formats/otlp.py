"""OpenTelemetry's messaging spans, as the collector's file exporter writes them: one OTLP request a line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from onemaster.reports.audit.base.options import Reading
from onemaster.reports.audit.formats.json_values import as_text, json_object, json_objects
from onemaster.reports.audit.formats.layout import Head, LineLayout

# Today's semantic conventions first, and then the names that they replaced.
_ATTRIBUTES = {
    "event": ("messaging.operation.type", "messaging.operation", "messaging.operation.name"),
    "id": ("messaging.message.id", "messaging.message_id"),
    "dest": ("messaging.destination.name", "messaging.source.name", "messaging.destination"),
    "node": ("server.address", "net.peer.name", "network.peer.address"),
    "sub": (
        "messaging.destination.subscription.name",
        "messaging.consumer.group.name",
        "messaging.kafka.consumer.group",
    ),
    "client": ("service.instance.id",),
}
# What a span is if it succeeded, and if it failed. A send that failed may still have been stored.
_SENDING, _PROCESSING = ("send+send_ok", "send"), ("consumed", "deliver")
_OPERATIONS = dict.fromkeys(("send", "publish"), _SENDING) | dict.fromkeys(
    ("process", "deliver"), _PROCESSING
)
_OPERATIONS["receive"] = ("received", "other")
_BY_SPAN_KIND = {"4": "send", "SPAN_KIND_PRODUCER": "send", "5": "process", "SPAN_KIND_CONSUMER": "process"}
_SCHEMA = dict.fromkeys(("line", "ts", "ours", "problem", *_ATTRIBUTES), pl.String)
_SHOWN_CHARACTERS = 200


@dataclass(frozen=True)
class Otlp(LineLayout):
    name = "otlp"
    records_acks = True
    reads_in_batches = True

    def notes(self, reading: Reading) -> list[str]:
        return [
            "OpenTelemetry: a send span with no error counts as a confirmed send, and a process span with "
            "none as a confirmed consumption, as does a receive span where there are no process spans. "
            "A span that was sampled out or dropped looks like a lost or unmatched message."
        ]

    def records(self, lines: pl.DataFrame, reading: Reading) -> pl.DataFrame:
        names = _ATTRIBUTES | {field: (name,) for field, name in reading.columns if field in _ATTRIBUTES}
        if reading.id_property:
            names["id"] = (reading.id_property,)
        rows: list[dict[str, str | None]] = []
        for line in lines["line"]:
            shown = {"line": line[:_SHOWN_CHARACTERS]}
            try:
                request = json_object(line)
                found = [] if request is None else list(_records(request, names, reading))
            except (AttributeError, TypeError, KeyError):
                request, found = None, []
            damaged = request is None and '":' in line
            rows += [shown | each for each in found or [{"problem": "it is not OTLP" if damaged else None}]]
        return pl.DataFrame(rows, schema=_SCHEMA).drop("event")


def _attributes(holder: Mapping[str, Any]) -> dict[str, Any]:
    def plain(value: Mapping[str, Any]) -> Any:
        if "arrayValue" in value:  # as captured message headers are
            return plain(next(iter(value["arrayValue"].get("values", ())), {}))
        return next(iter(value.values()), None)

    return {each["key"]: plain(each.get("value", {})) for each in holder.get("attributes", ())}


def _records(
    request: Mapping[str, Any], names: Mapping[str, tuple[str, ...]], reading: Reading
) -> Iterator[dict[str, str | None]]:
    def fields(attributes: Mapping[str, Any]) -> dict[str, str | None]:
        return {
            field: next((as_text(attributes[key]) for key in keys if key in attributes), None)
            for field, keys in names.items()
        }

    for resource in request.get("resourceSpans", ()):
        shared = _attributes(resource.get("resource", {}))
        scopes = resource.get("scopeSpans") or resource.get("instrumentationLibrarySpans", ())
        for span in (span for scope in scopes for span in scope.get("spans", ())):
            attributes = shared | _attributes(span)
            own = fields(attributes)
            operation = own["event"] or (_BY_SPAN_KIND.get(span.get("kind")) if own["dest"] else None) or ""
            failed = (
                span.get("status", {}).get("code") in ("2", "2.0", "STATUS_CODE_ERROR")
                or "error.type" in attributes
            )
            ours = _OPERATIONS.get(operation.lower(), ("other", "other"))[failed]
            if ours == "other" and not failed and reading.event_names:
                ours = "+".join(reading.our_events(operation)) or ours
            # A span of a batch names its messages in its links.
            linked = [fields(attributes | _attributes(link)) for link in span.get("links", ())]
            for message in [own] if own["id"] else [each for each in linked if each["id"]] or [own]:
                empty_poll = ours == "received" and not message["id"]
                said = {} if ours == "other" or empty_poll else message | {"ours": ours}
                yield said | {"ts": as_text(span.get("endTimeUnixNano"))}


def recognise(head: Head, reading: Reading) -> Otlp | None:
    return Otlp() if any("resourceSpans" in record for record in json_objects(head.lines)) else None
