from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onemaster.reports.checks import CHECKS
from onemaster.reports.history.events import Event
from onemaster.reports.history.wording import describe_findings
from onemaster.reports.verdicts.judge import judge
from support.histories import QUEUE, at, consumed, event, expect, scenario, sent

HEALTHY = [*sent("m", "A", 1, 2), *consumed("m", 3)]


def test_a_whole_healthy_history_passes():
    judgement = judge(scenario(HEALTHY, claim=["no_loss"]))
    assert (judgement.verdict, judgement.counts) == ("pass", {"ok": 1})


@pytest.mark.parametrize(
    ("history", "reason"),
    [
        (scenario(sent("m", "A", 1)), "no send was confirmed"),
        (scenario(HEALTHY, drained=False), "the drain did not finish"),
        (scenario(HEALTHY, drained=None), "interrupted"),
        (scenario(HEALTHY, claim=None), "did not reach its claim"),
        (scenario(HEALTHY, claim=["ordered"]), "ordered had nothing to examine"),
        (scenario(HEALTHY, claim=["from_the_future"]), "no check named from_the_future"),
        (scenario(HEALTHY, expect("from_the_future", ["A"], 1, 2)), "no check named from_the_future"),
        (scenario(HEALTHY, event(4, "expect", check="exits")), "lacks a field"),
        (scenario(HEALTHY, event(4, "inconclusive", reason="the probe died")), "the probe died"),
        (
            scenario(HEALTHY, event(4, "fault_skipped", fault="kill", reason="r")),
            "the fault kill was skipped",
        ),
        (sent("m", "A", 1, 2), "nothing was judged"),
        ([*sent("m", "A", 1, 2), *consumed("other", 3)], "nothing was judged"),
        ([replace(each, dest="/topic/t") for each in sent("m", "A", 1, 2)], "nothing was judged"),
    ],
)
def test_a_gap_in_the_evidence_is_never_a_pass(history, reason):
    judgement = judge(history)
    assert judgement.verdict == "inconclusive"
    assert any(reason in doubt for doubt in judgement.doubts)


def test_a_violation_outranks_a_doubt_and_needs_no_claim():
    judgement = judge(scenario(HEALTHY, consumed("m", 5), event(6, "inconclusive", reason="x"), drained=None))
    assert judgement.verdict == "fail"
    assert [finding.check.name for finding in judgement.findings] == ["no_duplicates"]


def test_the_order_of_the_lines_does_not_matter():
    history = scenario(sent("a1", "A", 1, 2), sent("b1", "B", 3, 4), sent("a2", "A", 5, 6))
    assert judge(history).findings == judge(history[::-1]).findings != []


def test_an_applications_own_events_are_not_taken_for_the_suites():
    own = [event(4, name, check="exits", checks=7) for name in ("claim", "expect", "inconclusive")]
    assert judge([*HEALTHY, *own]).verdict == "pass"


def test_takeover_and_outage_are_measured():
    history = scenario(
        sent("before", "A", 9, 9.5, client="producer"),
        expect("takes_over", ["B"], 10, 15, replacing="A"),
        expect("takes_over", ["B"], 10, 15, replacing="A", client="producer"),
        sent("probe", "B", 11, 11.5),
        sent("after", "B", 11.9, 12, client="producer"),
    )
    assert judge(history).measures == {"takeover_seconds": [1.5], "outage_seconds": [2.5]}


def test_a_witness_cannot_steer_the_terminal():
    findings = [each.as_json() for each in judge(scenario(sent("\x1b[2J{id}", "A", 1, 2))).findings]
    text = "\n".join(describe_findings(findings, at(0)))
    assert "\x1b" not in text
    assert "2.000 s  A confirmed the send of \\x1b[2J{id}" in text


NAMES = "send send_ok deliver ack ack_ok expect claim knock connect disconnect role node_exit harness_lag"
FIELDS = (
    "began since until due ordeal_end margin check checks nodes conn slave ordered checksum settings answer"
)
values = st.one_of(
    st.integers(0, 9).map(at), st.booleans(), st.sampled_from([*CHECKS, "A", 1.5, ["A"], [1], {"a": 1}, []])
)
events = st.builds(
    Event,
    ts=st.integers(0, 9).map(at),
    event=st.sampled_from(NAMES.split()),
    id=st.sampled_from("xy"),
    dest=st.just(QUEUE),
    node=st.sampled_from(["A", "B", None]),
    tx=st.sampled_from(["t", None]),
    extra=st.dictionaries(st.sampled_from(FIELDS.split()), values),
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(events, max_size=12))
def test_fields_of_any_type_get_a_verdict_and_no_crash(noise):
    judgement = judge(scenario(noise, claim=list(CHECKS)))
    describe_findings([each.as_json() for each in judgement.findings], at(0))
    assert judgement.verdict != "pass"
