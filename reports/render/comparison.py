"""Sets runs side by side. Each later run is measured against the first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from onemaster.reports.render.overview import Cell, in_order, subject
from onemaster.reports.verdicts.results import RunResults, ScenarioResult

NEW_FAILURE = "new_failure"
UNPROVEN = "unproven"
FIXED = "fixed"
STILL_FAILING = "still_failing"
CHANGE_TITLES = {
    NEW_FAILURE: "Newly failing",
    UNPROVEN: "Not shown to hold",
    FIXED: "Fixed",
    STILL_FAILING: "Still failing",
}


class StoredRun(NamedTuple):
    label: str
    folder: Path
    results: RunResults


class Change(NamedTuple):
    kind: str
    run: StoredRun
    result: ScenarioResult
    """The one that shows it best: the later run's, unless that run lacks the scenario."""
    detail: str
    checks: list[str]


class Line(NamedTuple):
    """One scenario across the runs, with None where a run lacks it."""

    example: ScenarioResult
    cells: list[Cell | None]

    def shift(self, column: int) -> float | None:
        """How the takeover time moved from the first run's, in seconds."""
        before, after = (cell.takeover if cell else None for cell in (self.cells[0], self.cells[column]))
        return None if not column or before is None or after is None else round(after - before, 3)

    def words(self, column: int) -> str:
        shift = self.shift(column)
        return str(self.cells[column] or "missing") + ("" if shift is None else f" ({shift:+.2f})")


@dataclass(frozen=True)
class Comparison:
    runs: Sequence[StoredRun]
    lines: list[Line]
    changes: list[Change]
    doubts: list[str]
    """Of whole runs."""

    def of_kind(self, kind: str) -> list[Change]:
        return [change for change in self.changes if change.kind == kind]

    @property
    def verdict(self) -> str:
        if self.of_kind(NEW_FAILURE):
            return "fail"
        return "inconclusive" if self.doubts or self.of_kind(UNPROVEN) else "pass"

    @property
    def headline(self) -> str:
        if new := len(self.of_kind(NEW_FAILURE)):
            return f"{new} new failure{'s' * (new > 1)}"
        return "No new failure" if self.verdict == "pass" else "Inconclusive: a new failure is not ruled out"

    def as_json(self) -> dict[str, Any]:
        def named(result: ScenarioResult) -> dict[str, Any]:
            return {"requirement": result.requirement, "topology": result.topology, "name": result.name}

        return {
            "verdict": self.verdict,
            "runs": [
                {"label": run.label, "folder": str(run.folder), "subject": subject(run.results)}
                for run in self.runs
            ],
            "doubts": self.doubts,
            "changes": [
                {"change": each.kind, "run": each.run.label, **named(each.result), "checks": each.checks}
                for each in self.changes
            ],
            "scenarios": [
                {
                    **named(line.example),
                    "verdicts": [cell and cell.worst.verdict for cell in line.cells],
                    "takeover_seconds": [cell and cell.takeover for cell in line.cells],
                }
                for line in self.lines
            ],
        }


def compare_runs(runs: Sequence[StoredRun]) -> Comparison:
    grouped: defaultdict[tuple[str, ...], list[list[ScenarioResult]]] = defaultdict(
        lambda: [[] for _ in runs]
    )
    for column, run in enumerate(runs):
        for result in run.results.scenarios:
            grouped[in_order(result)[:3]][column].append(result)
    lines = [
        Line(next(own[0] for own in columns if own), [Cell(own) if own else None for own in columns])
        for _, columns in sorted(grouped.items())
    ]
    changes = [
        change
        for line in lines
        for run, cell in zip(runs[1:], line.cells[1:], strict=True)
        if (change := _change(line.cells[0], cell, run))
    ]
    return Comparison(runs, lines, changes, [doubt for run in runs[1:] if (doubt := _doubt(run))])


def _doubt(run: StoredRun) -> str | None:
    if not run.results.whole:
        return f"run {run.label} did not finish"
    if all(each.verdict == "skipped" for each in run.results.scenarios):
        return f"run {run.label} judged no scenario"
    return None


def _change(before: Cell | None, after: Cell | None, run: StoredRun) -> Change | None:
    old, new = _having(before, "fail"), _having(after, "fail")
    was = f"was {before.worst.verdict}" if before else "was not run"
    # A scenario that failed already may vary among the checks that were listed for it then.
    familiar = {check for each in old for check in (*each.failed_checks, *each.known)}
    if fresh := [each for each in new if not old or not familiar.issuperset(each.failed_checks)]:
        checks = [check for check in _checks(fresh) if check not in familiar]
        detail = f"{', '.join(checks) or 'fails'}; {'failed other checks before' if old else was}"
        return Change(NEW_FAILURE, run, fresh[0], detail, checks)
    if unsure := _having(after, "inconclusive"):
        return Change(UNPROVEN, run, unsure[0], f"inconclusive: {unsure[0].reason}", [])
    if before and len(_having(before, "skipped")) < len(before.results):
        if after is None:
            return Change(UNPROVEN, run, before.worst, f"missing; {was}", [])
        if skipped := _having(after, "skipped"):
            return Change(UNPROVEN, run, skipped[0], f"newly skipped: {skipped[0].reason}", [])
    if new:
        return Change(STILL_FAILING, run, new[0], ", ".join(_checks(new)), _checks(new))
    if old and after:
        return Change(FIXED, run, after.worst, f"no longer fails {', '.join(_checks(old))}", _checks(old))
    return None


def _having(cell: Cell | None, verdict: str) -> list[ScenarioResult]:
    return [each for each in cell.results if each.verdict == verdict] if cell else []


def _checks(results: Sequence[ScenarioResult]) -> list[str]:
    return list(dict.fromkeys(check for each in results for check in each.failed_checks))
