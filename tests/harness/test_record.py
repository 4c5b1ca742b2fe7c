"""What a scenario does after its claim still counts, in the verdict and in the stored history."""

import pytest

from onemaster.fixtures.record import ClaimNotUpheld, Record
from onemaster.fixtures.recorder import Clock, Recorder
from onemaster.reports.checks import atomic_transactions, no_loss
from onemaster.reports.rejudge import overall, rejudge


@pytest.fixture
def recorder(tmp_path):
    recorder = Recorder(tmp_path / "history.jsonl", Clock(), {"scenario": "test_it"})
    for name in ("send", "send_ok", "deliver", "ack", "ack_ok"):
        recorder.record(name, id="m", dest=f"/queue/{recorder.scope}.q", node="a", client="c", conn="c1")
    yield recorder
    recorder.close()


def verdicts(record, folder):
    return {record.judgement().verdict, overall(rejudge([folder]))}


def test_a_claim_that_holds_is_a_pass(recorder, tmp_path):
    record = Record(recorder, drained=True)
    record.assert_holds(no_loss)
    assert verdicts(record, tmp_path) == {"pass"}
    assert [event.event for event in recorder.events()][-3:] == ["ack_ok", "claim", "end"]


def test_trouble_after_the_claim_rules_a_pass_out(recorder, tmp_path):
    record = Record(recorder, drained=True)
    record.assert_holds(no_loss)
    recorder.doubt("the scenario raised")
    assert verdicts(record, tmp_path) == {"inconclusive"}


def test_a_second_claim_must_also_have_something_to_examine(recorder, tmp_path):
    record = Record(recorder, drained=True)
    record.assert_holds(no_loss)
    with pytest.raises(ClaimNotUpheld):
        record.assert_holds(atomic_transactions)
    assert verdicts(record, tmp_path) == {"inconclusive"}


def test_a_violation_ends_the_scenario(recorder, tmp_path):
    for name in ("send", "send_ok"):
        recorder.record(name, id="lost", dest=f"/queue/{recorder.scope}.q", node="a", client="c", conn="c1")
    record = Record(recorder, drained=True)
    with pytest.raises(ClaimNotUpheld):
        record.assert_holds(no_loss)
    assert verdicts(record, tmp_path) == {"fail"}
