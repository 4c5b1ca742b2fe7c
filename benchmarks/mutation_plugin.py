"""The pytest plugin that steers a run of the mutation benchmark. It is loaded only in private copies.

It keeps to the plan in the trial's folder, if there is one, and writes a line there for each scenario.
"""

import json
import os
import threading
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from onemaster.fixtures.running.attributes import RESULT_ATTRIBUTE
from onemaster.fixtures.running.scenarios import RESULT

TRIAL_VARIABLE = "ONEMASTER_MUTATION_TRIAL"
LINES_VARIABLE = "ONEMASTER_MUTATION_LINES"
PLAN_FILE = "plan.json"
STEPS_FILE = "steps.jsonl"
RUN_FOLDER = "run"
CANNOT_SERVE = "cannot serve"
_MOST_INCONCLUSIVE = 2


def lines_file(trial: Path, test: str) -> Path:
    return trial / f"{test.replace('/', '-')[-200:]}.lines"


def first_receipt(history: Path) -> float | None:
    """In seconds from the history's start."""
    with history.open("rb") as lines:
        origin = json.loads(next(lines))["ts"]
        receipts = (json.loads(line) for line in lines if b'"send_ok"' in line and line.endswith(b"\n"))
        return next(((each["ts"] - origin) / 1e6 for each in receipts), None)


def pytest_sessionstart(session: pytest.Session) -> None:
    session.config.pluginmanager.register(_Steering(session, Path(os.environ[TRIAL_VARIABLE])))


class _Steering:
    def __init__(self, session: pytest.Session, trial: Path) -> None:
        self._session = session
        self._trial = trial
        plan = trial / PLAN_FILE
        self._patience: dict[str, float | None] = json.loads(plan.read_text()) if plan.exists() else {}
        self._red = 0

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._patience:
            by_test = {item.nodeid: item for item in items}
            items[:] = [by_test[test] for test in self._patience]

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> None:
        os.environ[LINES_VARIABLE] = str(lines_file(self._trial, item.nodeid))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None]:
        watch = threading.Timer(self._patience.get(item.nodeid), self._end_unless_served, [item])
        watch.daemon = True
        watch.start()
        try:
            yield
        finally:
            watch.cancel()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = getattr(report, RESULT_ATTRIBUTE, None)
        if not result or report.when != "teardown" or hasattr(self._session.config, "workerinput"):
            return
        self._note(report.nodeid, result)
        self._red += result["red"]
        if self._patience and result["red"] and (result["findings"] or self._red >= _MOST_INCONCLUSIVE):
            self._session.shouldstop = "the mutant has been noticed"

    def _end_unless_served(self, item: pytest.Item) -> None:
        result = item.stash[RESULT]
        if first_receipt(self._trial / RUN_FOLDER / str(result.history)) is None:
            self._note(item.nodeid, {**vars(result), "verdict": CANNOT_SERVE, "reason": "no send confirmed"})
            os._exit(1)  # the reaper ends the cluster

    def _note(self, test: str, result: dict[str, Any]) -> None:
        kept = ("requirement", "name", "topology", "verdict", "red", "reason", "seconds", "history")
        checks = list(dict.fromkeys(finding["check"] for finding in result["findings"]))
        with (self._trial / STEPS_FILE).open("a") as steps:
            print(
                json.dumps({"test": test, **{key: result[key] for key in kept}, "checks": checks}), file=steps
            )
