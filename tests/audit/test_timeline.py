"""Which sequences of confirming nodes are changes of master."""

import random

import polars as pl
import pytest

from onemaster.reports.audit.ledger import add_up
from onemaster.reports.audit.timeline import timeline
from support.audit_histories import SECOND

CONNECT = {"ts": pl.Int64, "node": pl.String, "again": pl.Boolean, "log": pl.Int64}


def changes(sends, connects=(), given=()):
    rows = [(0, "q", node, round(at * SECOND), round(at * SECOND), 1) for at, node in sends]
    columns = {"log": int, "dest": str, "node": str, "first": int, "last": int, "sends": int}
    spells = add_up([{"spells": pl.DataFrame(rows, columns, orient="row")}])["spells"]
    told = pl.DataFrame([(at * SECOND, *rest) for at, *rest in connects], CONNECT, orient="row")
    found = timeline(spells, told, [at * SECOND for at in given], {}).changes
    return [(change.ts // SECOND, change.old, change.new) for change in found]


def steady(node, first, last, step=1.0):
    return [(first + n * step, node) for n in range(round((last - first) / step))]


@pytest.mark.parametrize("step", [0.01, 1, 5, 1800])
@pytest.mark.parametrize("nodes", ["ab", "abc", "aaaaaaaaab"])
def test_nodes_that_share_the_sends_never_change(step, nodes):
    for seed in range(5):
        chance = random.Random(seed)
        assert changes([(n * step, chance.choice(nodes)) for n in range(400)]) == []


def test_a_failback_is_a_second_change_however_soon():
    for back in (110, 130, 460):
        sends = steady("a", 0, 100, 2) + steady("b", 100, back, 2) + steady("a", back, 600, 2)
        assert changes(sends) == [(100, "a", "b"), (back, "b", "a")]


def test_many_quick_failovers_are_told_by_their_silences():
    sends = [send for n in range(8) for send in steady("ab"[n % 2], n * 6, n * 6 + 3, 0.05)]
    assert [at for at, _, _ in changes(sends)] == [6, 12, 18, 24, 30, 36, 42]


def test_producers_whose_clocks_differ_a_little_see_one_change():
    one, other = (
        steady("a", 0, 100, 2) + steady("b", 100, 200, 2),
        steady("a", 1, 109, 2) + steady("b", 109, 200, 2),
    )
    assert changes(one + other) == [(100, "a", "b")]


def test_one_of_two_active_nodes_may_be_replaced():
    sends = steady("a", 0, 300, 4) + steady("b", 2, 100, 4) + steady("c", 110, 300, 4)
    assert changes(sends) == [(110, "b", "c")]


def test_where_sends_name_no_node_reconnections_and_given_times_mark_the_changes():
    connects = [
        (0, "a", False, 0),
        (1, "a", False, 1),
        (50, "b", True, 0),
        (53, "b", True, 1),
        (400, "a", True, 1),
    ]
    assert changes(steady(None, 0, 500), connects, given=[52, 200]) == [
        (50, "a", "b"),
        (200, "?", "?"),
        (400, "b", "a"),
    ]
