import json
import shutil
from pathlib import Path

import pytest

from onemaster.cli.main import main
from support.histories import consumed, scenario, sent

STORED = Path(__file__).parent.parent / "stored" / "run-format-1"
HEALTHY = [*sent("m", "A", 1, 2), *consumed("m", 3)]


def write(path, events, tail=""):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(each.as_line()) + "\n" for each in events) + tail)
    return path


@pytest.fixture
def check(capsys):
    def run(*words):
        code = main(["check", "--json", *map(str, words)])
        printed = capsys.readouterr()
        return code, json.loads(printed.out) if printed.out else printed.err

    return run


def test_a_healthy_history_passes(tmp_path, check):
    code, result = check(write(tmp_path / "h.jsonl", scenario(HEALTHY)))
    assert code == 0
    assert result.items() >= {"format": 1, "verdict": "pass", "events": 8, "unreadable": 0}.items()
    assert result["counts"] == {"ok": 1}


def test_only_a_drain_turns_pending_into_lost(tmp_path, check):
    log = write(tmp_path / "app.jsonl", [*HEALTHY, *sent("gone", "A", 4, 5)])
    assert check(log)[1]["counts"] == {"pending": 1, "ok": 1}
    code, result = check(log, "--drained")
    assert (code, result["findings"][0]["ids"]) == (1, ["gone"])


def test_sends_alone_are_inconclusive(check):
    code, result = check(STORED.parent / "false-greens/sends-only.jsonl")
    assert (code, result["counts"]) == (3, {"pending": 1})


@pytest.mark.parametrize(("finished", "reason"), [(True, "lacks the history of"), (False, "did not finish")])
def test_what_is_left_of_a_run_folder_is_no_pass(tmp_path, check, finished, reason):
    copy = shutil.copytree(STORED, tmp_path / "run")
    results = json.loads((copy / "results.json").read_text())
    (failed,) = (each for each in results["scenarios"] if each["verdict"] == "fail")
    (copy / failed["history"]).unlink()
    if not finished:
        results["scenarios"].remove(failed)
    (copy / "results.json").write_text(json.dumps({**results, "finished": finished}))
    code, result = check(copy)
    assert code == 3
    assert reason in result["reasons"][0]


def test_an_unreadable_line_rules_a_pass_out(tmp_path, check):
    code, result = check(write(tmp_path / "h.jsonl", scenario(HEALTHY), tail='{"ts": 17'))
    assert (code, result["unreadable"]) == (3, 1)
    assert "h.jsonl:9" in result["reasons"][0]


@pytest.mark.parametrize(("missing", "code"), [(["a"], 3), (["a", "b"], 1)])
def test_an_unreadable_line_can_explain_one_loss_and_no_more(tmp_path, check, missing, code):
    events = scenario(HEALTHY, *(sent(id, "A", 4, 5) for id in missing))
    assert check(write(tmp_path / "h.jsonl", events, tail="damaged\n"))[0] == code


def test_a_missing_file_is_bad_input(tmp_path, check):
    code, said = check(tmp_path / "absent.jsonl")
    assert code == 2
    assert "absent.jsonl" in said


def test_one_history_may_be_split_over_files(tmp_path, check):
    events = scenario(sent("a1", "A", 1, 2), sent("b1", "B", 3, 4), sent("a2", "A", 5, 6))
    write(tmp_path / "one.jsonl", events[::2])
    write(tmp_path / "two.jsonl", events[1::2])
    assert check(tmp_path)[1]["findings"][0]["check"] == "single_master"


def test_scenarios_that_ran_side_by_side_are_not_two_masters(tmp_path, check):
    write(tmp_path / "x/history.jsonl", scenario(HEALTHY, sent("n", "A", 7, 8), consumed("n", 9)))
    write(tmp_path / "y/history.jsonl", scenario(sent("o", "B", 4, 5), consumed("o", 6)))
    assert check(tmp_path)[0] == 0


def test_a_run_folder_of_format_1_can_be_drawn(tmp_path):
    copy = shutil.copytree(STORED, tmp_path / "run")
    assert main(["report", str(copy)]) == 1
    assert "Every body arrives as it was sent" in (copy / "report.html").read_text()


def test_a_run_folder_of_format_1_gets_its_verdicts_again(check):
    stored = json.loads((STORED / "results.json").read_text())["scenarios"]
    assert {each["verdict"] for each in stored} == {"pass", "fail"}
    for each in stored:
        _, result = check(STORED / each["history"])
        assert result["verdict"] == each["verdict"]
        assert result["counts"] == each["counts"]
        assert [f["check"] for f in result["findings"]] == [f["check"] for f in each["findings"]]
