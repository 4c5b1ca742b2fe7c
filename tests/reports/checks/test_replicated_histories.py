import pytest

from onemaster.reports.checks import no_duplicates, takes_over, withholds_receipts
from onemaster.reports.verdicts.judge import judge
from support.histories import QUEUE, consumed, event, examine, expect, scenario, sent


def delivered(seconds, *, opened, as_new):
    conn = f"c{opened}"
    return [
        event(opened + 0.01, "connect", node="A", conn=conn, began=opened),
        event(seconds, "deliver", id="m", dest=QUEUE, node="A", conn=conn, as_new=as_new or None),
    ]


@pytest.mark.parametrize(
    ("sends", "deliveries", "broken"),
    [
        (1, [(3, 1, True), (5, 4, False)], False),
        (1, [(3, 1, True), (5, 2, True)], True),
        (1, [(3, 1, False), (5, 4, True)], True),
        (1, [(3, 1, False), (5, 2, True)], False),  # the first may have been held up on its way
        (2, [(3, 1, True), (4, 1, False), (6, 5, True)], False),
        (2, [(3, 1, True), (4, 1, True), (6, 5, True)], True),
    ],
)
def test_only_as_many_deliveries_are_new_as_there_were_sends(sends, deliveries, broken):
    parts = [delivered(at, opened=opened, as_new=as_new) for at, opened, as_new in deliveries]
    outcome = examine(no_duplicates, sent("m", "A", 0.1, 0.2) * sends, *parts)
    assert (outcome.examined > 0, [each.ids for each in outcome.violations]) == (True, [["m"]] * broken)


def test_with_no_confirmed_ack_and_no_mark_nothing_is_examined():
    assert not examine(no_duplicates, sent("m", "A", 0.1, 0.2), delivered(3, opened=1, as_new=False)).examined


@pytest.mark.parametrize(("began", "confirmed", "broken"), [(3, 4, True), (1.9, 4, False), (3, 6.1, False)])
def test_a_minority_may_confirm_only_what_began_before_the_cut_or_ended_after_it(began, confirmed, broken):
    parts = sent("a", "A", began, confirmed), sent("b", "B", 3, 4), sent("unanswered", "A", 5)
    outcome = examine(withholds_receipts, expect("withholds_receipts", ["A"], 2, 6), *parts)
    assert (bool(outcome.violations), outcome.doubts) == (broken, [])


@pytest.mark.parametrize(("guarantees", "verdict"), [([], "pass"), (["single_master"], "fail")])
def test_several_nodes_may_serve_unless_the_broker_claims_one_master(guarantees, verdict):
    sends = [sent(id, node, at, at + 0.1) for at, (id, node) in enumerate(zip("abc", "ABA", strict=True), 1)]
    events = scenario(*sends, *(consumed(id, 9) for id in "abc"))
    events[0].extra = {**events[0].extra, "guarantees": guarantees}
    assert judge(events).verdict == verdict


@pytest.mark.parametrize(("dest", "broken"), [(QUEUE, False), ("/queue/s.led-elsewhere", True)])
def test_a_takeover_of_one_queue_is_not_shown_by_anothers_receipt(dest, broken):
    promise = expect("takes_over", ["B"], 2, 6, dest=QUEUE)
    assert bool(examine(takes_over, promise, sent("m", "B", 3, 4, dest=dest)).violations) == broken
