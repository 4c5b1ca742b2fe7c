from acme_onemaster.invoices import ACME_1, PAYEE, payee_kept
from onemaster.fixtures.scenario import Cluster, Shape, Traffic, requirement
from onemaster.reports.checks import no_loss


@requirement(ACME_1)
def test_invoice_keeps_its_payee(cluster: Cluster, traffic: Traffic) -> None:
    """One master takes the invoices, and the next delivers them from the store."""
    master = cluster.await_master()
    invoices = [Shape(headers={PAYEE: name}) for name in ("Müller", "Łukasiewicz", "山田")]
    traffic.client(master).send_shapes(invoices)

    cluster.fail_over(master)

    traffic.drain().assert_holds(payee_kept, no_loss)
