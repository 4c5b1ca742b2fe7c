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
        ([STILL_SERVES, event(15, "disconnect", node="A", by="failover")], True, "pass"),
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


def idler(name, seconds, conn="c1", node="A", client="idle"):
    return event(seconds, name, node=node, client=client, conn=conn)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([idler("connect", 1), idler("disconnect", 12)], "pass"),
        ([idler("connect", 1), idler("disconnect", 12), idler("connect", 13, "c2")], "pass"),
        ([idler("connect", 1), idler("disconnect", 12), idler("connect", 2, "c2", client="other")], "pass"),
        ([idler("connect", 1), knock("A", 11)], "fail"),
        ([idler("connect", 1), idler("disconnect", 16)], "fail"),
        ([idler("connect", 1), idler("disconnect", 12), idler("connect", 2, "c2")], "fail"),
        ([idler("connect", 1), lag(11, 14), idler("disconnect", 16)], "doubt"),
        ([idler("connect", 1, node="B"), knock("A", 11)], "doubt"),
    ],
)
def test_a_deposed_master_hangs_up_on_the_clients_that_it_had(events, expected):
    assert verdict(steps_down, expect("steps_down", ["A"], 10, 15, client="idle"), *events) == expected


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


@pytest.mark.parametrize(
    ("ends", "starts", "expected"),
    [([12], [1], "pass"), ([17], [1], "fail"), ([], [1], "fail"), ([5], [1, 6], "fail"), ([5], [1], "doubt")],
)
def test_exits(ends, starts, expected):
    life = [event(moment, "node_exit", node="B", code=0) for moment in ends]
    life += [event(moment, "node_start", node="B") for moment in starts]
    assert verdict(exits, expect("exits", ["B"], 10, 15), life) == expected


def stutter(start, end, share):
    return [lag(start + n / 5, start + (n + share) / 5) for n in range(round(5 * (end - start)))]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([*stutter(10, 17, 0.4), sent("m", "B", 16, 17)], "doubt"),
        ([*stutter(10, 19, 0.4), sent("m", "B", 18, 19)], "fail"),
        ([lag(14, 19), event(19, "drain")], "doubt"),
        ([lag(14, 19), event(19, "drain"), sent("m", "B", 40, 41)], "doubt"),
        ([lag(10, 14), event(22, "drain")], "fail"),
        ([event(18, "drain"), lag(19, 40), sent("m", "B", 40, 41)], "fail"),
    ],
    ids=[
        "many short stalls",
        "later than they explain",
        "a stall across the deadline",
        "served only after the wait",
        "outwaited",
        "overload after the wait",
    ],
)
def test_only_the_time_that_overload_left_counts_against_a_takeover(events, expected):
    assert verdict(takes_over, expect("takes_over", ["B"], 10, 15), knock("B", 12), *events) == expected


@pytest.mark.parametrize(
    "receipts", [STEADY, [sent(f"m{n}", "A", 14 + n / 8, 14.1 + n / 8) for n in range(7)]]
)
def test_short_stalls_do_not_excuse_a_master_that_was_confirming_until_it_resigned(receipts):
    promise = expect("keeps_role", ["A"], 10, 20, ordeal_end=18, margin=1_500_000, keeps_clients=True)
    assert verdict(keeps_role, promise, STILL_SERVES, DROPPED, *receipts, *stutter(10, 20, 0.9)) == "fail"


@pytest.mark.parametrize(("fault", "expected"), [("kill", "fail"), ("clock step", "doubt")])
def test_overload_did_not_depose_a_master_that_was_killed(fault, expected):
    promise = expect("keeps_role", ["A"], 10, 20, ordeal_end=18, margin=1_500_000)
    events = [sent("last", "A", 12, 12.1), event(12.3, "fault", node="A", fault=fault, began=12.2)]
    assert verdict(keeps_role, promise, *events, sent("m", "B", 14.9, 15), *stutter(10, 20, 0.9)) == expected


@pytest.mark.parametrize(("stall", "expected"), [((12, 13.4), "fail"), ((13.6, 14.6), "doubt")])
def test_lag_before_a_term_began_did_not_end_it(stall, expected):
    promise = expect("keeps_role", ["A"], 14.8, 20, ordeal_end=18, margin=1_500_000, keeps_clients=True)
    terms = [sent("theirs", "B", 13.5, 13.55), sent("first", "A", 14.6, 14.7)]
    assert verdict(keeps_role, promise, *terms, DROPPED, STILL_SERVES, lag(*stall)) == expected


def test_a_master_that_fell_silent_in_a_stall_is_not_blamed_for_a_slow_heirs_arrival():
    promise = expect("keeps_role", ["A"], 10, 20, ordeal_end=18, margin=1_500_000)
    events = [sent("last", "A", 11, 11.1), sent("m", "B", 17, 17.1)]
    assert verdict(keeps_role, promise, *events) == "fail"
    assert verdict(keeps_role, promise, *events, lag(11, 13)) == "doubt"


@pytest.mark.parametrize("check", [slave_closed, steps_down], ids=lambda check: check.name)
@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([], "fail"),
        ([lag(12.2, 14)], "doubt"),
        ([lag(12.2, 14), event(12.2, "fault", fault="kill", node="A")], "fail"),
        ([*STEADY, *stutter(11, 15, 0.4)], "fail"),
    ],
    ids=["idle", "the master starved", "the master was killed", "the master served throughout"],
)
def test_a_node_may_serve_in_place_of_a_master_that_overload_deposed(check, events, expected):
    promise = expect(check.name, ["B"], 10, 20, margin=1_500_000)
    served = [sent("last", "A", 12, 12.1), admitted("B", 14.9), sent("m", "B", 14.95, 15)]
    assert verdict(check, promise, *served, *events) == expected


@pytest.mark.parametrize(("serving", "expected"), [("AA", "fail"), ("AB", "doubt"), ("BB", "fail")])
def test_a_slave_that_has_become_master_may_say_so(serving, expected):
    receipts = [sent("before", serving[0], 8, 8.1), sent("m", serving[1], 13, 13.1)]
    events = [event(14, "role", node="B", began=13.9, slave=False), *receipts]
    assert verdict(role_reported, expect("role_reported", ["B"], 10, 15, slave=True), *events) == expected


@pytest.mark.parametrize(
    ("code", "output", "expected"),
    [(2, "keep must be below lease", "pass"), (2, "keep is wrong", "fail"), (0, "keep, lease", "fail")],
)
def test_names_unsafe_settings(code, output, expected):
    promise = expect("names_unsafe_settings", ["A"], 10, 15, settings=["keep", "lease"])
    ended = event(11, "node_exit", node="A", code=code, output=output)
    assert verdict(names_unsafe_settings, promise, ended) == expected


@pytest.mark.parametrize(("conn", "expected"), [("c1", "fail"), ("c2", "doubt")])
def test_overload_has_not_deposed_a_master_that_goes_on_with_the_same_connection(conn, expected):
    promise = expect("slave_closed", ["B"], 10, 20, margin=1_500_000)
    masters = [sent("before", "A", 12, 12.1, conn="c1"), sent("after", "A", 15, 15.1, conn=conn)]
    assert verdict(slave_closed, promise, *masters, lag(12.2, 14), admitted("B", 14.9)) == expected
