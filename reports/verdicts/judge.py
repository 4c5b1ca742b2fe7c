"""From a history to one of three verdicts."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from onemaster.reports.checks import CHECKS, single_master
from onemaster.reports.checks.check import Check, Finding, Outcome
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.checks.promises import is_well_formed
from onemaster.reports.history.events import Event
from onemaster.reports.verdicts.measures import measure
from onemaster.reports.verdicts.standstill import excuse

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


def guarantees_with(own: Collection[str]) -> list[str]:
    """What a history's `start` lists: a topology's own, and the checks that hold everywhere."""
    universal = (
        name for name, each in CHECKS.items() if not (each.only_when_claimed or each.only_where_guaranteed)
    )
    return list(dict.fromkeys([*own, *universal]))


def judge(
    events: Iterable[Event], *, drained: bool = False, settle: float | None = None, also: Iterable[Check] = ()
) -> Judgement:
    """The events alone decide, so a stored history gives the same verdict again. `also` are unregistered."""
    evidence = Evidence(events, drained=drained, settle=settle)
    checks = dict(CHECKS) | {check.name: check for check in also if check.name not in CHECKS}
    claimed, guaranteed = set(_claimed(evidence)), _guaranteed(evidence)
    findings: list[Finding] = []
    doubts = list(_gaps_in(evidence))
    for name, check in checks.items():
        unasked = check.only_where_guaranteed or (check.only_when_claimed and name not in claimed)
        if unasked and name not in guaranteed:
            continue
        try:
            outcome = check.examine(evidence)
        except Exception as error:  # a plug-in's slip must not hide what the other checks prove
            outcome = Outcome(0, doubts=[f"it raised {error!r}"])
        findings += (Finding(check, violation) for violation in outcome.violations)
        doubts += (f"{name}: {doubt}" for doubt in outcome.doubts)
        if name in claimed and not outcome.examined:
            doubts.append(f"{name} had nothing to examine")
    for name in sorted((claimed | guaranteed) - checks.keys()):
        doubts.append(f"this version has no check named {name}: install its plug-in, or give --plugin")
    findings, excuses = excuse(evidence, findings)
    doubts += excuses
    classes = evidence.classification
    return Judgement(
        findings, list(dict.fromkeys(doubts)), classes.counts(), classes.notes, measure(evidence)
    )


def _guaranteed(evidence: Evidence) -> set[str]:
    """A log that lists none, as an application's, is of a broker with one master."""
    starts = evidence.named("start") if evidence.from_suite else ()
    lists = [names for start in starts if isinstance(names := start.extra.get("guarantees"), list)]
    return {str(name) for names in lists for name in names} if lists else {single_master.name}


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
