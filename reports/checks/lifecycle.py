"""How a node must end, or refuse to begin."""

from onemaster.reports.checks.check import Violation
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.checks.promises import Doubt, Promise, promise_check
from onemaster.reports.history.events import Event


def _first_exit(evidence: Evidence, promise: Promise) -> Event | None:
    own = (each for each in evidence.named("node_exit") if each.node in promise.nodes)
    return next((each for each in own if each.ts >= promise.since), None)


@promise_check("A node that is told, or configured, to shut down does so promptly")
def exits(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    ended = _first_exit(evidence, promise)
    if ended and ended.ts <= promise.until:
        return None
    life = (*evidence.named("node_start"), *evidence.named("node_exit"))
    before = (each for each in life if each.node in promise.nodes and each.ts < promise.since)
    if (latest := max(before, key=lambda each: each.ts, default=None)) and latest.event == "node_exit":
        return Doubt(f"{promise.who} had exited before {promise.cause}")
    return promise.missed_by_lag(evidence, ended) or promise.broken(
        f"{promise.who} was still running {promise.allowed} after {promise.cause}.", *filter(None, [ended])
    )


@promise_check("A node that refuses unsafe settings fails, and names them")
def names_unsafe_settings(evidence: Evidence, promise: Promise) -> Violation | Doubt | None:
    ended = _first_exit(evidence, promise)
    if ended is None:
        return Doubt(f"{promise.who} did not exit")
    if ended.extra.get("code") == 0:
        return promise.broken(f"{promise.who} did not start, yet exited with code 0.", ended)
    said = str(ended.extra.get("output", ""))
    if unnamed := [name for name in promise.event.extra["settings"] if name not in said]:
        return promise.broken(f"{promise.who} did not start, and did not name {' or '.join(unnamed)}.", ended)
    return None
