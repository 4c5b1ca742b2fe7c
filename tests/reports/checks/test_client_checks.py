from onemaster.reports.checks import ack_is_final, rollback_is_true, times_out
from support.histories import QUEUE, consumed, event, examine, expect, sent


def test_a_reported_rollback_is_false_only_if_its_messages_come():
    told = [*sent("m", "A", 1, tx="t"), event(2, "commit", tx="t"), event(3, "rollback_reported", tx="t")]
    assert examine(rollback_is_true, told).violations == []
    assert examine(rollback_is_true, told[:-1], consumed("m", 4)).violations == []
    assert [each.ids for each in examine(rollback_is_true, told, consumed("m", 4)).violations] == [["m"]]


def test_a_reported_rollback_of_acks_is_false_if_their_messages_never_come_again():
    taken = [event(1, "deliver", id="m", dest=QUEUE), event(2, "ack", id="m", dest=QUEUE, tx="t")]
    told = [*taken, event(3, "commit", tx="t"), event(4, "rollback_reported", tx="t")]
    assert [each.ids for each in examine(rollback_is_true, told).violations] == [["m"]]
    assert examine(rollback_is_true, told, consumed("m", 5)).violations == []
    assert examine(rollback_is_true, told, drained=False).violations == []
    assert examine(rollback_is_true, told[:-1]).violations == []


def test_only_an_ack_that_returned_is_final():
    acked = [
        event(at, step, id="m", dest=QUEUE) for at, step in enumerate(("deliver", "ack", "ack_returned"))
    ]
    assert examine(ack_is_final, acked).violations == []
    assert examine(ack_is_final, acked[:-1], consumed("m", 4)).violations == []
    assert [each.ids for each in examine(ack_is_final, acked, consumed("m", 4)).violations] == [["m"]]


def test_a_send_must_meet_its_own_error_in_time():
    promised = [expect("times_out", ["A"], 1, 5, client="p"), *sent("m", "A", 1.1)]
    assert examine(times_out, promised, event(2, "error", client="p")).violations == []
    for other in ([], event(6, "error", client="p"), event(2, "error", client="q")):
        assert examine(times_out, promised, other).violations
    assert examine(times_out, promised[0]).doubts == ["p sent nothing"]
