"""What Acme's billing needs of a broker."""

from onemaster.fixtures.scenario import Feature, Requirement, Trait
from onemaster.reports.checks.check import Outcome, Violation, check
from onemaster.reports.checks.evidence import Evidence

PAYEE = "acme-payee"

ACME_1 = Requirement("ACME-1", "An invoice reaches its payee after a failover", {Trait.LOCK, Feature.HEADERS})


@check("Every invoice names the payee that it was sent with", name="acme.payee_kept", only_when_claimed=True)
def payee_kept(evidence: Evidence) -> Outcome:
    invoices = {send.id: send for send in evidence.named("send") if PAYEE in send.extra.get("headers", {})}
    deliveries = [each for each in evidence.named("deliver") if each.id in invoices]
    violations = []
    for delivery in deliveries:
        send = invoices[delivery.id]
        meant, came = (event.extra.get("headers", {}).get(PAYEE) for event in (send, delivery))
        if came != meant:
            violations.append(Violation(f"{send.id} was for {meant}, and came for {came}.", [send, delivery]))
    return Outcome(len(deliveries), violations)
