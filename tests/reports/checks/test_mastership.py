from itertools import permutations

from hypothesis import given, settings
from hypothesis import strategies as st

from onemaster.reports.checks import single_claim, single_master
from support.histories import QUEUE, at, event, examine, sent


def test_a_b_a_on_one_connection_is_two_masters():
    outcome = examine(
        single_master,
        sent("a0", "A", 0.5, 0.6),
        sent("a1", "A", 1, 2),
        sent("b1", "B", 3, 4),
        sent("a2", "A", 5, 6),
        sent("b2", "B", 6.5, 7.5),
        sent("a3", "A", 7, 8),
        sent("a4", "A", 17, 18),
    )
    (violation,) = outcome.violations
    assert [each.id for each in violation.witness] == ["a1", "b1", "a2"]
    assert violation.span == (at(4), at(7.5))


def test_failing_back_on_a_new_connection_is_one_master():
    history = sent("a1", "A", 1, 2, conn="c1"), sent("b1", "B", 3, 4), sent("a2", "A", 5, 6, conn="c2")
    assert not examine(single_master, *history).violations


def test_b_confirming_again_on_its_own_connection_is_two_masters():
    outcome = examine(
        single_master,
        sent("a1", "A", 1, 2, conn="c1"),
        sent("b1", "B", 3, 4),
        sent("a2", "A", 5, 6, conn="c2"),
        sent("b2", "B", 7, 8),
    )
    assert [each.id for each in outcome.violations[0].witness] == ["b1", "a2", "b2"]


def test_a_late_receipt_for_an_earlier_request_proves_nothing():
    history = sent("a1", "A", 1, 2), sent("a2", "A", 2.5, 9), sent("b1", "B", 3, 4), sent("b2", "B", 9.5, 10)
    assert not examine(single_master, *history).violations


def test_an_unconfirmed_send_or_a_stale_delivery_proves_nothing():
    stale = event(7, "deliver", id="a1", dest=QUEUE, node="A", conn="to-A")
    history = sent("a1", "A", 1, 2), sent("b1", "B", 3, 4), sent("a2", "A", 5), stale
    assert not examine(single_master, *history).violations


def test_a_topic_send_proves_nothing():
    history = sent("a1", "A", 1, 2), sent("b1", "B", 3, 4), sent("a2", "A", 5, 6, dest="/topic/news")
    assert not examine(single_master, *history).violations


def test_a_confirmed_ack_counts():
    ack = event(6, "ack_ok", id="a1", dest=QUEUE, node="A", client="p", conn="to-A", began=5)
    assert examine(single_master, sent("a1", "A", 1, 2), sent("b1", "B", 3, 4), ack).violations


def test_separate_overlaps_are_separate_findings():
    def overlap(start):
        return [
            *sent(f"a{start}", "A", start, start + 1, conn=f"a{start}"),
            *sent(f"b{start}", "B", start + 2, start + 3, conn=f"b{start}"),
            *sent(f"c{start}", "A", start + 4, start + 5, conn=f"a{start}"),
        ]

    assert len(examine(single_master, overlap(1), overlap(20)).violations) == 2


def test_one_tenure_can_meet_a_rival_twice():
    steady = [sent(f"a{n}", "A", n, n + 0.1) for n in range(1, 30)]
    visits = [sent(f"b{n}", "B", n + 0.3, n + 0.4, conn=f"b{n // 10}") for n in (2, 3, 20, 22)]
    spans = [each.span for each in examine(single_master, *steady, *visits).violations]
    assert spans == [(at(2.4), at(3.4)), (at(20.4), at(22.4))]


requests = st.tuples(st.sampled_from("ABC"), st.integers(0, 1), st.integers(0, 30), st.integers(0, 8))


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(requests, max_size=9))
def test_the_search_agrees_with_trying_every_triple(requests):
    def follows(first, second):
        return second[2] > first[2] + first[3]

    expected = any(
        a[:2] == c[:2] and b[0] != a[0] and follows(a, b) and follows(b, c)
        for a, b, c in permutations(requests, 3)
    )
    history = [
        sent(f"m{n}", node, began, began + took, conn=f"{node}{conn}")
        for n, (node, conn, began, took) in enumerate(requests)
    ]
    assert bool(examine(single_master, *history).violations) == expected


def claim(node, seconds, slave=False):
    return event(seconds + 0.1, "role", node=node, began=seconds, slave=slave)


def test_two_nodes_claiming_at_once_is_a_finding():
    assert examine(single_claim, claim("A", 1), claim("B", 2), claim("A", 3)).violations


def test_claims_parted_by_a_step_down_or_a_restart_are_not():
    for between in (claim("A", 1.5, slave=True), event(2.5, "node_start", node="A")):
        assert not examine(single_claim, claim("A", 1), between, claim("B", 2), claim("A", 3)).violations
