"""A machine that stands still splits a pair with no arbiter, as a cut link would. No broker can help that."""

from onemaster.reports.checks.check import Finding, seconds
from onemaster.reports.checks.evidence import Evidence, began

# The last heart-beat may be some way back when the standstill begins.
_SHARE_OF_THE_TIME_OUT = 0.75


def excuse(evidence: Evidence, findings: list[Finding]) -> tuple[list[Finding], list[str]]:
    """The findings that were complete before such a standstill, and a doubt in place of the others."""
    limits = [each.extra.get("splits_after") for each in evidence.named("node_start")]
    limit = min((each for each in limits if type(each) is int), default=None)
    if limit is None or not evidence.from_suite:
        return findings, []
    drained_at = min((each.ts for each in evidence.named("drain")), default=evidence.events[-1].ts)
    stalls = (each for each in evidence.named("harness_lag") if type(each.extra.get("began")) is int)
    long_ones = (each for each in stalls if each.ts - began(each) >= _SHARE_OF_THE_TIME_OUT * limit)
    if not (first := next((each for each in long_ones if began(each) < drained_at), None)):
        return findings, []
    kept = [each for each in findings if all(event.ts < began(first) for event in each.violation.witness)]
    doubt = (
        f"the machine was overloaded and stood still for {seconds(first.ts - began(first))}, "
        "which splits any pair; try --time-scale=2"
    )
    return kept, [doubt] if len(kept) < len(findings) else []
