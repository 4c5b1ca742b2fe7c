"""Reads `results.json` back."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from onemaster.core.errors import SetupError
from onemaster.core.validation import Place, validate
from onemaster.reports.checks import CHECKS
from onemaster.reports.history.masking import mask_settings
from onemaster.reports.verdicts.folders import read_document
from onemaster.reports.verdicts.results import RESULTS_FILE, RESULTS_FORMAT, RunResults, ScenarioResult
from onemaster.reports.verdicts.shapes import OBJECT, Moment, Whole, list_of, take

_FINDING = {"guarantee": str, "message": str, "ids": list[str], "total": Whole, "span": list[Moment]}
_PROMISE = {"check": str, "nodes": list[str], "since": Moment, "until": Moment}


def read_results(folder: Path) -> RunResults:
    place, document = Place(folder / RESULTS_FILE), read_document(folder, RESULTS_FILE, RESULTS_FORMAT)
    stored = {"seed": 0, "finished": True} | {
        key: value for key, value in document.items() if value is not None
    }
    if "scenarios" not in stored:
        raise (place / "scenarios").error("is missing")
    results = validate(RunResults, stored, place)
    results.settings, results.client_settings = map(
        mask_settings, (results.settings, results.client_settings)
    )
    for number, each in enumerate(results.scenarios, 1):
        _complete(each, f"{place.source}: scenarios, item {number}")
    return results


def _complete(result: ScenarioResult, place: str) -> None:
    result.findings = [_finding(each, f"{place}, finding {n}") for n, each in enumerate(result.findings, 1)]
    history = PurePosixPath(result.history or "")
    if history.is_absolute() or ".." in history.parts:
        raise SetupError(f"{place}: history must be a path below the run folder")
    if result.findings and result.verdict != "fail":
        raise SetupError(f"{place} has findings, so its verdict cannot be {result.verdict}")
    # The verdict decides, so that a file with no `red` cannot look green.
    result.expected &= result.verdict == "fail"
    result.red |= result.verdict in ("fail", "inconclusive") and not result.expected
    if result.origin is None:
        result.origin = min(
            (line["ts"] for each in result.findings for line in each["witness"]), default=None
        )


def _finding(stored: Mapping[str, Any], place: str) -> dict[str, Any]:
    finding = take(stored, place, {"check": str}, {**_FINDING, "witness": list_of(OBJECT)})
    if "span" in finding and (len(finding["span"]) != 2 or finding["span"][0] > finding["span"][1]):
        raise SetupError(f"{place}: span must be a beginning and an end")
    for number, line in enumerate(finding.get("witness", ()), 1):
        required = {"ts": Moment, "event": str, **(_PROMISE if line.get("event") == "expect" else {})}
        take(line, f"{place}, witness {number}", required, {"began": Moment, "node": str, "id": str})
    check = CHECKS.get(finding["check"])
    return {
        "guarantee": check.guarantee if check else finding["check"],
        "message": "",
        "witness": [],
    } | finding
