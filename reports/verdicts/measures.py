"""The durations that a history shows. They inform; only the checks judge."""

from itertools import pairwise

from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.checks.promises import promises_of
from onemaster.reports.checks.roles import first_service
from onemaster.reports.history.events import MICROSECONDS


def measure(evidence: Evidence) -> dict[str, list[float]]:
    """`takeover_seconds`: from a fault to another node's first receipt.

    `outage_seconds`: the longest gap between a failover client's receipts, around a fault that it rode out.
    """
    takeovers, outages = [], []
    for promise in promises_of(evidence, "takes_over"):
        served = first_service(evidence, promise)
        if served is None:
            continue
        if client := promise.event.client:
            times = [each.ts for each in evidence.confirmations if each.client == client]
            gaps = [b - a for a, b in pairwise(times) if b >= promise.since and a < served.ts]
            outages.append(max(gaps, default=served.ts - promise.since))
        elif promise.event.extra.get("replacing"):
            takeovers.append(served.ts - promise.since)
    found = {"takeover_seconds": takeovers, "outage_seconds": outages}
    return {name: [round(each / MICROSECONDS, 3) for each in spans] for name, spans in found.items() if spans}
