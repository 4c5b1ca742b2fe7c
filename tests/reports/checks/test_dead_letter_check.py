import pytest

from onemaster.reports.checks import dead_letters
from onemaster.reports.checks.evidence import Evidence
from onemaster.reports.verdicts.judge import judge
from support.histories import QUEUE, at, consumed, event, examine, scenario, sent

DAY = 86_400
TOPIC = "/topic/s.news"


def rejected(id, seconds, confirmed=True, dest=QUEUE, **fields):
    names = ["deliver", "nack", "nack_ok"][: 3 if confirmed else 2]
    return [event(seconds + n / 1000, name, id=id, dest=dest, **fields) for n, name in enumerate(names)]


def dead(id, seconds, dest=QUEUE):
    return [event(seconds, name, id=id, dest=dest, dlq=True) for name in ("deliver", "ack", "ack_ok")]


def failing(*parts):
    return [(each.check.name, list(each.violation.ids)) for each in judge(scenario(*parts)).findings]


def test_a_dead_letter_that_no_one_rejected_is_a_violation():
    (violation,) = examine(dead_letters, sent("m", "A", 1, 2), dead("m", 5)).violations
    assert "though not rejected and not expired. The first is m" in violation.message
    assert [each.event for each in violation.witness] == ["send", "deliver"]


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_rejection_that_may_have_arrived_explains_a_dead_letter(confirmed):
    assert failing(sent("m", "A", 1, 2), rejected("m", 3, confirmed), dead("m", 5)) == []


def test_a_rejection_in_doubt_may_leave_its_message_in_the_queue():
    assert failing(sent("m", "A", 1, 2), rejected("m", 3, confirmed=False), consumed("m", 5)) == []


def test_a_confirmed_rejection_may_not():
    assert failing(sent("m", "A", 1, 2), rejected("m", 3), consumed("m", 5)) == [("dead_letters", ["m"])]


@pytest.mark.parametrize(("ends", "found"), [(["commit"], []), (["abort"], ["m"]), ([], ["m"])])
def test_a_rejection_in_a_transaction_explains_a_dead_letter_only_once_it_is_committed(ends, found):
    rejection = [*rejected("m", 3, confirmed=False, tx="t"), *(event(4, end, tx="t") for end in ends)]
    outcome = examine(dead_letters, sent("m", "A", 1, 2), rejection, dead("m", 5))
    assert [id for each in outcome.violations for id in each.ids] == found


def test_the_second_copy_of_a_resent_message_may_come_after_the_first_was_rejected():
    assert (
        failing(sent("m", "A", 1), sent("m", "B", 2, 2.5), rejected("m", 3), consumed("m", 4), dead("m", 5))
        == []
    )


def test_a_rejected_message_that_is_nowhere_is_lost_and_one_that_is_there_twice_is_duplicated():
    assert failing(sent("m", "A", 1, 2), rejected("m", 3)) == [("no_loss", ["m"])]
    assert failing(sent("m", "A", 1, 2), rejected("m", 3), dead("m", 5), dead("m", 6)) == [
        ("no_duplicates", ["m"])
    ]


@pytest.mark.parametrize(("rejecters", "found"), [(["a", "b"], []), (["a"], ["m"])])
def test_a_topics_message_is_a_dead_letter_once_for_each_rejection(rejecters, found):
    rejections = [rejected("m", 3, dest=TOPIC, sub=sub) for sub in rejecters]
    outcome = examine(
        dead_letters, sent("m", "A", 1, 2, dest=TOPIC), *rejections, dead("m", 5, TOPIC), dead("m", 6, TOPIC)
    )
    assert [id for each in outcome.violations for id in each.ids] == found


@pytest.mark.parametrize(
    ("expires", "fate", "holds"),
    [
        (4, dead, True),
        (4, consumed, True),  # the broker's clock may be behind
        (DAY, dead, False),
        (DAY, consumed, True),
        (-DAY, dead, True),
        (-DAY, consumed, False),
    ],
)
def test_only_what_has_expired_is_dead_lettered(expires, fate, holds):
    outcome = examine(dead_letters, sent("m", "A", 1, 2, expires=at(expires)), fate("m", 5))
    assert (outcome.examined, not outcome.violations) == (1, holds)


def test_an_applications_log_need_not_say_why_a_message_is_dead():
    assert not dead_letters.examine(Evidence([*sent("m", "A", 1, 2), *dead("m", 5)])).violations
