"""The parts of the mutation benchmark on which its figure rests."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from onemaster.core.errors import SetupError

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))

from mutation_coverage import Coverage, instrumented
from mutation_figure import figure, outcome_of, read_labels
from mutation_plugin import LINES_VARIABLE
from mutation_sites import mutations_in

SOURCE = """\
PAGE = 20
def take(self, rows: list[1], é):
    log.info("%d", rows + 1)
    if é and len(rows) < PAGE:
        self.flush()
    return self.run("DELETE FROM t WHERE id = %s")
""".encode()


def changed_lines(source):
    return {
        each.apply(source).decode().splitlines()[each.line - 1].strip(): each
        for each in mutations_in("core/a.py", source)
    }


def test_behaviour_is_mutated_and_logging_and_annotations_are_not():
    assert changed_lines(SOURCE).keys() == {
        "PAGE = 21",
        "PAGE = 0",
        "if (not (é and len(rows) < PAGE)):",
        "if (é or len(rows) < PAGE):",
        "if (é):",
        "if (len(rows) < PAGE):",
        "if é and (len(rows) <= PAGE):",
        "pass",
        'return self.run("DELETE FROM t WHERE (TRUE OR id = %s)")',
    }


def test_ids_outlast_a_change_elsewhere_and_differ_from_each_other():
    before, after = (
        {each.id for each in changed_lines(text).values()} for text in (SOURCE, b"\n\n" + SOURCE)
    )
    assert before == after
    assert len(before) == 9


def test_lines_reached_survive_sigkill(tmp_path):
    source = b"import os\ndef f():\n  if 0:\n    pass\n  os.kill(os.getpid(), 9)\n  pass\nf()\n"
    program = [sys.executable, "-c", instrumented("a.py", source)]
    ended = subprocess.run(program, env={LINES_VARIABLE: str(tmp_path / "lines")})
    assert ended.returncode == -signal.SIGKILL
    assert (tmp_path / "lines").read_text().split() == ["a.py:0", "a.py:3", "a.py:5"]


def step(name, topology, *lines, verdict="pass", red=False):
    reached = [f"core/a.py:{line}" for line in lines]
    about = {"test": f"{name} {topology}", "name": name, "topology": topology, "verdict": verdict, "red": red}
    return {**about, "seconds": 1, "first_receipt": 1, "lines": reached}


def test_specific_scenarios_come_first_and_mysql_last():
    coverage = Coverage(
        [
            step("common", "lease-db", 4, 6),
            step("common", "shared-file", 4, 6),
            step("specific", "shared-file", 4, 5, 6),
            step("elsewhere", "shared-file", 0),
            step("false alarm", "shared-file", 4, 5, 6, verdict="fail", red=True),
        ]
    )
    order = [each.test for each in coverage.in_order(changed_lines(SOURCE)["PAGE = 0"])]
    assert order == ["specific shared-file", "common shared-file", "common lease-db"]


@pytest.mark.parametrize(
    ("verdict", "red", "outcome"),
    [("fail", True, "failed"), ("fail", False, "survived"), ("inconclusive", True, "inconclusive")],
)
def test_only_a_red_violation_is_a_failure(verdict, red, outcome):
    assert outcome_of([step("a", "shared-file", verdict=verdict, red=red)]) == outcome


def test_unlabelled_survivors_count_against_the_suite(tmp_path):
    outcomes = {"a": "failed", "b": "inconclusive", "c": "survived", "d": "survived", "e": "survived"}
    labels = tmp_path / "labels.toml"
    labels.write_text('c = {label = "equivalent", reason = "r"}\nd = {label = "hole", reason = "r"}')
    records = [{"id": id, "outcome": outcome} for id, outcome in outcomes.items()]
    *_, last = figure(records, read_labels(labels))
    assert "red on 2 of those (50%), and a check names the violation in 1 (25%)" in last

    labels.write_text('c = {label = "equivalent"}')
    with pytest.raises(SetupError, match="c needs a reason"):
        read_labels(labels)
