import pytest

from onemaster.reports.checks import (
    exits,
    keeps_role,
    names_unsafe_settings,
    role_reported,
    slave_closed,
    steps_down,
    takes_over,
    withholds_receipts,
)
from support.histories import event, examine, expect, sent


def verdict(check, *parts):
    outcome = examine(check, *parts)
    assert outcome.examined == 1
    return "fail" if outcome.violations else "doubt" if outcome.doubts else "pass"


def knock(node, seconds, answer="refused"):
    return event(seconds + 0.01, "knock", node=node, began=seconds, answer=answer)


def admitted(node, seconds):
    return event(seconds + 0.01, "connect", node=node, began=seconds)


def lag(start, end, **fields):
    return event(end, "harness_lag", began=start, **fields)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([sent("m", "B", 12, 13)], "pass"),
        ([knock("B", 12), sent("m", "B", 16, 17)], "fail"),
        ([knock("B", 12)], "fail"),
        ([knock("B", 12), sent("m", "A", 12, 13)], "fail"),
        ([knock("B", 12), sent("m", "B", 9, 13)], "fail"),
        ([], "doubt"),
        ([knock("B", 12), lag(11, 14), sent("m", "B", 16, 17)], "doubt"),
        ([knock("B", 12), lag(11, 12), lag(11, 12.5), sent("m", "B", 16, 17)], "fail"),
    ],
    ids=[
        "in time",
        "late",
        "never",
        "another node",
        "begun before",
        "untried",
        "overload",
        "slight overload",
    ],
)
def test_takes_over(events, expected):
    assert verdict(takes_over, expect("takes_over", ["B"], 10, 15), *events) == expected


def test_takes_over_can_ask_for_one_client():
    promise = expect("takes_over", ["B"], 10, 15, client="producer")
    assert verdict(takes_over, promise, sent("m", "B", 11, 12, client="probe")) == "fail"
    assert verdict(takes_over, promise, sent("m", "B", 11, 12, client="producer")) == "pass"


STILL_SERVES = sent("after", "A", 19, 19.5)
DROPPED = event(15, "disconnect", node="A", client="p", by="broker")
STEADY = [sent(f"m{n}", "A", 12 + n / 2, 12.1 + n / 2) for n in range(6)]


@pytest.mark.parametrize(
    ("events", "keeps_clients", "expected"),
    [
        ([STILL_SERVES], True, "pass"),
        ([STILL_SERVES, sent("m", "B", 14, 15)], True, "fail"),
        ([STILL_SERVES, DROPPED], True, "fail"),
        ([STILL_SERVES, DROPPED], False, "pass"),
        ([STILL_SERVES, event(15, "disconnect", node="A", by="client")], True, "pass"),
        ([sent("m", "A", 12, 13), sent("n", "A", 19)], True, "fail"),
        ([STILL_SERVES, DROPPED, lag(13, 14.9)], True, "doubt"),
        ([STILL_SERVES, DROPPED, lag(13, 14.9, node="B")], True, "doubt"),
        ([STILL_SERVES, DROPPED, *STEADY, lag(13, 14.9, node="B")], True, "fail"),
        ([STILL_SERVES, DROPPED, *STEADY, lag(13, 14.9, node="A")], True, "doubt"),
        ([STILL_SERVES, DROPPED, lag(16, 18)], True, "fail"),
        ([], True, "doubt"),
    ],
)
def test_keeps_role(events, keeps_clients, expected):
    promise = expect(
        "keeps_role", ["A"], 10, 20, ordeal_end=18, margin=1_500_000, keeps_clients=keeps_clients
    )
    assert verdict(keeps_role, promise, *events) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([admitted("A", 11), knock("A", 12)], "pass"),
        ([knock("A", 12, "rejected")], "pass"),
        ([knock("A", 12, "silent")], "fail"),
        ([knock("A", 9), admitted("A", 14), knock("B", 12)], "fail"),
        ([admitted("A", 14), knock("A", 17)], "fail"),
        ([], "doubt"),
    ],
)
def test_steps_down(events, expected):
    assert verdict(steps_down, expect("steps_down", ["A"], 10, 15), *events) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([knock("B", 11), admitted("A", 12), admitted("B", 16)], "pass"),
        ([knock("B", 11), admitted("B", 12)], "fail"),
        ([knock("B", 11), sent("m", "B", 12, 13)], "fail"),
        ([knock("A", 11)], "doubt"),
    ],
)
def test_slave_closed(events, expected):
    assert verdict(slave_closed, expect("slave_closed", ["B"], 10, 15), *events) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([sent("early", "A", 9, 11), sent("held", "A", 12, 16)], "pass"),
        ([sent("m", "A", 12, 13)], "fail"),
        ([], "doubt"),
    ],
)
def test_withholds_receipts(events, expected):
    assert verdict(withholds_receipts, expect("withholds_receipts", ["A", "B"], 10, 15), *events) == expected


@pytest.mark.parametrize(("said", "expected"), [([False, True], "pass"), ([False], "fail"), ([], "fail")])
def test_role_reported(said, expected):
    reports = [event(11.1 + n, "role", node="B", began=11 + n, slave=slave) for n, slave in enumerate(said)]
    assert verdict(role_reported, expect("role_reported", ["B"], 10, 15, slave=True), reports) == expected


@pytest.mark.parametrize(("moments", "expected"), [([12], "pass"), ([17], "fail"), ([5], "fail")])
def test_exits(moments, expected):
    ends = [event(moment, "node_exit", node="B", code=0) for moment in moments]
    assert verdict(exits, expect("exits", ["B"], 10, 15), ends) == expected


@pytest.mark.parametrize(
    ("code", "output", "expected"),
    [(2, "keep must be below lease", "pass"), (2, "keep is wrong", "fail"), (0, "keep, lease", "fail")],
)
def test_names_unsafe_settings(code, output, expected):
    promise = expect("names_unsafe_settings", ["A"], 10, 15, settings=["keep", "lease"])
    ended = event(11, "node_exit", node="A", code=code, output=output)
    assert verdict(names_unsafe_settings, promise, ended) == expected
