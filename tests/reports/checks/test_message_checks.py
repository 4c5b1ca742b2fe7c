import pytest

from onemaster.reports.checks import (
    atomic_transactions,
    headers_intact,
    intact,
    no_duplicates,
    no_loss,
    no_phantoms,
    not_early,
    ordered,
)
from support.histories import QUEUE, consumed, event, examine, sent


def ids(outcome):
    return [id for violation in outcome.violations for id in violation.ids]


def delivered(id, seconds, **fields):
    return event(seconds, "deliver", id=id, dest=QUEUE, **fields)


def test_lost_abandoned_and_stranded_messages_are_each_named():
    outcome = examine(
        no_loss,
        *(sent(id, "A", 1, 2) for id in ("fine", "gone", "left", "late")),
        sent("unsure", "A", 1),
        consumed("fine", 3),
        delivered("left", 3),
        [event(9, name, id="late", dest=QUEUE, cold=True) for name in ("deliver", "ack", "ack_ok")],
    )
    assert ids(outcome) == ["gone", "left", "late"]
    assert [each.event for each in outcome.violations[0].witness] == ["send", "send_ok"]


def test_nothing_is_lost_until_the_drain_has_finished():
    assert not examine(no_loss, sent("m", "A", 1, 2), drained=False).violations


def test_a_second_confirmed_ack_is_a_duplicate_unless_the_message_was_resent():
    twice = sent("m", "A", 1, 2), consumed("m", 5), consumed("m", 6)
    assert ids(examine(no_duplicates, *twice)) == ["m"]
    assert ids(examine(no_duplicates, *twice, sent("m", "B", 3, 4))) == []


def test_a_delivery_that_no_one_sent_is_a_phantom():
    assert ids(examine(no_phantoms, sent("m", "A", 1), consumed("m", 3), consumed("ghost", 4))) == ["ghost"]


def test_a_changed_body_is_found():
    outcome = examine(
        intact,
        sent("whole", "A", 1, 2, checksum="aa"),
        sent("cut", "A", 1, 2, checksum="bb", size=70000),
        consumed("whole", 3, checksum="aa"),
        consumed("cut", 3, checksum="cc", size=65536),
    )
    assert ids(outcome) == ["cut"]
    assert "70000 bytes were sent, and 65536 came" in outcome.violations[0].message


@pytest.mark.parametrize(
    ("arrivals", "overtaken"), [("123", []), ("132", ["2"]), ("321", ["2", "1"]), ("12123", []), ("13", [])]
)
def test_only_first_deliveries_must_keep_their_order(arrivals, overtaken):
    sends = [sent(str(n), "A", n, n + 0.5, ordered=True) for n in (1, 2, 3)]
    assert (
        ids(examine(ordered, *sends, [delivered(id, 10 + n) for n, id in enumerate(arrivals)])) == overtaken
    )


def test_a_send_in_doubt_may_arrive_out_of_turn():
    sends = sent("1", "A", 1, ordered=True), sent("2", "A", 2, 3, ordered=True)
    assert not examine(ordered, *sends, delivered("2", 4), delivered("1", 5)).violations


@pytest.mark.parametrize(("arrival", "early"), [(4.0, ["m"]), (5.0, []), (9.0, [])])
def test_a_scheduled_message_is_early_only_before_it_is_due(arrival, early):
    assert ids(examine(not_early, sent("m", "A", 1, 2, due=5), delivered("m", arrival))) == early


def transaction(*, sends_arrive, acks_hold, failed=False):
    events = [*sent("in", "A", 0.1, 0.2), delivered("in", 0.3), event(1, "ack", id="in", dest=QUEUE, tx="t")]
    for id in ("out1", "out2"):
        events += sent(id, "A", 1, tx="t")
        events += [event(2, "send_fail", id=id, dest=QUEUE, tx="t")] if failed else []
    events += [event(2, "ack_fail", id="in", dest=QUEUE, tx="t")] if failed else []
    for id in [*sends_arrive, *([] if acks_hold else ["in"])]:
        events += consumed(id, 5)
    return events


@pytest.mark.parametrize(
    ("sends_arrive", "acks_hold", "failed", "atomic"),
    [
        (["out1", "out2"], True, False, True),
        ([], False, False, True),
        ([], False, True, True),
        (["out1"], True, False, False),
        (["out1", "out2"], False, False, False),
        ([], True, False, False),
        (["out1", "out2"], True, True, False),
    ],
)
def test_a_transaction_is_all_or_nothing(sends_arrive, acks_hold, failed, atomic):
    outcome = examine(
        atomic_transactions, transaction(sends_arrive=sends_arrive, acks_hold=acks_hold, failed=failed)
    )
    assert outcome.examined == 1
    assert (not outcome.violations) == atomic


@pytest.mark.parametrize(("ending", "atomic"), [([], True), ([event(3, "commit", tx="t")], False)])
def test_a_prepared_branch_may_hold_its_acks_until_it_is_settled(ending, atomic):
    events = [*transaction(sends_arrive=[], acks_hold=True), event(2, "prepare", tx="t"), *ending]
    assert (not examine(atomic_transactions, events).violations) == atomic


@pytest.mark.parametrize(
    ("before", "after", "by", "confirms", "lost"),
    [
        (3, 3, "broker", True, ["m"]),
        (9, 2, "broker", True, []),
        (2, 9, "broker", True, []),
        (3, 3, "client", True, []),
        (3, 3, "broker", False, []),
    ],
)
def test_a_backlog_that_a_serving_master_never_gives_up_is_lost(before, after, by, confirms, lost):
    events = [*sent("m", "A", 1, 2), event(30, "cold_restart")]
    for at in (*range(10, 10 + before), *range(40, 40 + after)):
        events += sent(f"sentinel-{at}", "A", at, at + 0.1 if confirms else None, f"c{at}", client="drain")
        events.append(event(at + 0.5, "disconnect", node="A", client="drain", conn=f"c{at}", by=by))
    assert ids(examine(no_loss, events, drained=False)) == lost


def test_a_transaction_is_not_judged_without_a_drain():
    outcome = examine(atomic_transactions, transaction(sends_arrive=["out1"], acks_hold=True), drained=False)
    assert (outcome.examined, outcome.violations) == (0, [])


@pytest.mark.parametrize(
    ("came", "dlq", "complaint"),
    [
        ({"名前": "é", "expires": "9", "added": "x"}, False, None),
        ({"名前": "?", "expires": "9"}, False, "名前 was sent as 'é', and came as '?'"),
        ({"expires": "9"}, False, "名前 was sent as 'é', and did not come"),
        ({"名前": "é", "expires": "0"}, False, "expires was sent as '9', and came as '0'"),
        ({"名前": "é"}, True, None),
        ({}, True, "did not come"),
    ],
)
def test_headers_arrive_as_sent(came, dlq, complaint):
    send = sent("m", "A", 1, 2, headers={"名前": "é", "expires": "9"})
    outcome = examine(headers_intact, send, delivered("m", 3, headers=came, dlq=dlq))
    assert outcome.examined == 1
    assert [complaint in each.message for each in outcome.violations] == ([True] if complaint else [])


def aborted_ack(**fields):
    about = {"id": "m", "dest": QUEUE, **fields}
    return [
        *sent("m", "A", 1, 2),
        event(3, "deliver", **about),
        event(4, "ack", **about, tx="t"),
        event(5, "ack_fail", **about, tx="t"),
    ]


def test_an_aborted_ack_may_be_repeated_with_no_new_delivery():
    again = [event(6, name, id="m", dest=QUEUE) for name in ("ack", "ack_ok")]
    assert not examine(atomic_transactions, aborted_ack(), again).violations
    assert ids(examine(atomic_transactions, aborted_ack())) == ["m"]


def test_a_delivery_to_another_subscriber_does_not_undo_an_ack():
    assert ids(examine(atomic_transactions, aborted_ack(sub="a"), delivered("m", 9, sub="b"))) == ["m"]
    assert ids(examine(atomic_transactions, aborted_ack(sub="a"), delivered("m", 9, sub="a"))) == []
