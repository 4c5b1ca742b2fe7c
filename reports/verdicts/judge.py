"""From a history to one of three verdicts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from onemaster.reports.checks import CHECKS
from onemaster.reports.checks.check import Finding
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.checks.promises import is_well_formed
from onemaster.reports.history.events import Event
from onemaster.reports.verdicts.measures import measure

Verdict = Literal["pass", "fail", "inconclusive"]

# No message of these classes shows that a confirmed one was kept, or that it was lost.
_UNDECIDED = {"pending", "unmatched", "recovered", "in_doubt", "rejected"}


@dataclass(frozen=True)
class Judgement:
    findings: list[Finding]
    doubts: list[str]
    """Why it could not be a pass, even with no finding."""
    counts: dict[str, int]
    notes: list[str]
    measures: dict[str, list[float]]

    @property
    def verdict(self) -> Verdict:
        return "fail" if self.findings else "inconclusive" if self.doubts else "pass"


def judge(events: Iterable[Event], *, drained: bool = False, settle: float | None = None) -> Judgement:
    """Apply every check. The events alone decide, so a stored history gives the same verdict again."""
    evidence = Evidence(events, drained=drained, settle=settle)
    claimed = set(_claimed(evidence))
    findings: list[Finding] = []
    doubts = list(_gaps_in(evidence))
    for name, check in CHECKS.items():
        if check.only_when_claimed and name not in claimed:
            continue
        outcome = check.examine(evidence)
        findings += (Finding(check, violation) for violation in outcome.violations)
        doubts += (f"{name}: {doubt}" for doubt in outcome.doubts)
        if name in claimed and not outcome.examined:
            doubts.append(f"{name} had nothing to examine")
    doubts += (f"this version has no check named {name}" for name in sorted(claimed - CHECKS.keys()))
    classes = evidence.classification
    return Judgement(
        findings, list(dict.fromkeys(doubts)), classes.counts(), classes.notes, measure(evidence)
    )


def _claimed(evidence: Evidence) -> Iterator[str]:
    """The checks that the scenario named, or made a promise of."""
    if not evidence.from_suite:
        return
    for claim in evidence.named("claim"):
        checks = claim.extra.get("checks")
        yield from map(str, checks if isinstance(checks, list) else [checks])
    yield from (str(promise.extra.get("check")) for promise in evidence.named("expect"))


def _gaps_in(evidence: Evidence) -> Iterator[str]:
    if evidence.from_suite:
        troubles = [str(each.extra.get("reason")) for each in evidence.named("inconclusive")]
        yield from troubles
        if not evidence.named("skipped_faults_allowed"):
            for skipped in evidence.named("fault_skipped"):
                yield f"the fault {skipped.extra.get('fault')} was skipped: {skipped.extra.get('reason')}"
        if not all(map(is_well_formed, evidence.named("expect"))):
            yield "an expect event lacks a field, or has one of the wrong type"
        if not evidence.named("end"):
            yield "the history has no end: its run was interrupted"
        elif not evidence.drained and not troubles:
            yield "the drain did not finish"
        elif not evidence.named("claim") and not troubles:
            yield "the scenario did not reach its claim, traffic.drain().assert_holds(...)"
    if not evidence.classification.confirmed_sends:
        yield "no send was confirmed"
    elif _UNDECIDED.issuperset(evidence.classification.counts()):
        yield "nothing was judged: no confirmed message is known to be either consumed or lost"
