"""Overload may split a pair that has no arbiter. That is no failure, and no pass."""

import pytest

from onemaster.reports.verdicts.judge import judge
from support.histories import consumed, event, sent


def history(*more, splits_after=2_000_000):
    return [
        event(0, "start", scenario="test_it", scope="s", acks="client"),
        event(0, "node_start", node="a", splits_after=splits_after),
        *sent("m1", "a", 1, 1.1),
        *consumed("m1", 1.2),
        *more,
        event(20, "drain"),
        event(21, "claim", checks=["no_loss"]),
        event(22, "end", scope="s", drained=True),
    ]


SPLIT = [*sent("m2", "b", 6, 6.1), *sent("m3", "a", 7, 7.1), *consumed("m3", 8)]


@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        (history(event(5, "harness_lag", began=2), *SPLIT), "inconclusive"),
        (history(event(5, "harness_lag", began=2)), "pass"),
        (history(event(5, "harness_lag", began=4), *SPLIT), "fail"),
        (history(event(15, "harness_lag", began=12), *SPLIT), "fail"),
        (history(event(5, "harness_lag", began=2), *SPLIT, splits_after=None), "fail"),
    ],
    ids=["split by it", "unharmed", "too short", "too late", "with an arbiter"],
)
def test_only_a_standstill_that_can_have_split_the_pair_excuses_it(events, verdict):
    assert judge(events).verdict == verdict
