"""Reads `results.json` back. Unknown fields are ignored; a known one of the wrong shape is refused."""

from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from onemaster.reports.checks import CHECKS
from onemaster.reports.history.masking import mask_settings
from onemaster.reports.verdicts.folders import ReportError, read_document
from onemaster.reports.verdicts.results import RESULTS_FILE, RESULTS_FORMAT, RunResults, ScenarioResult
from onemaster.reports.verdicts.shapes import (
    FLAG,
    MOMENT,
    NUMBER,
    OBJECT,
    TEXT,
    WHOLE,
    list_of,
    one_of,
    table_of,
    take,
)

_RUN = {"broker": TEXT, "runtime": TEXT, "scenarios": list_of(OBJECT)}
_RUN_EXTRAS = {
    "seed": WHOLE,
    "broker_version": TEXT,
    "mutant": TEXT,
    "settings": table_of(TEXT),
    "time_scale": NUMBER,
    "finished": FLAG,
    "not_run": table_of(TEXT),
    "not_started": list_of(TEXT),
    "left_out": table_of(TEXT),
    "forbidden_gaps": list_of(TEXT),
}
_SCENARIO = {
    "name": TEXT,
    "requirement": TEXT,
    "topology": TEXT,
    "verdict": one_of("pass", "fail", "inconclusive", "skipped"),
}
_SCENARIO_EXTRAS = {
    **dict.fromkeys(("history", "reason", "claim", "rerun", "title"), TEXT),
    **dict.fromkeys(("expected", "red", "logs_masked"), FLAG),
    "findings": list_of(OBJECT),
    "seconds": NUMBER,
    "repetition": WHOLE,
    "origin": MOMENT,
    "counts": table_of(WHOLE),
    "measures": table_of(list_of(NUMBER)),
    "known": list_of(TEXT),
    "advice": list_of(TEXT),
}
_FINDING_EXTRAS = {
    "guarantee": TEXT,
    "message": TEXT,
    "witness": list_of(OBJECT),
    "ids": list_of(TEXT),
    "total": WHOLE,
    "span": list_of(MOMENT),
}
_PROMISE = {"check": TEXT, "nodes": list_of(TEXT), "since": MOMENT, "until": MOMENT}


def read_results(folder: Path) -> RunResults:
    place = str(folder / RESULTS_FILE)
    fields = take(read_document(folder, RESULTS_FILE, RESULTS_FORMAT), place, _RUN, _RUN_EXTRAS)
    fields["settings"] = mask_settings(fields.get("settings", {}))
    fields["scenarios"] = [
        _scenario(each, f"{place}: scenario {number}") for number, each in enumerate(fields["scenarios"], 1)
    ]
    return RunResults(**{"seed": 0, "finished": True, **fields})


def _scenario(stored: Mapping[str, Any], place: str) -> ScenarioResult:
    result = ScenarioResult(**take(stored, place, _SCENARIO, _SCENARIO_EXTRAS))
    result.findings = [
        _finding(each, f"{place}, finding {number}") for number, each in enumerate(result.findings, 1)
    ]
    history = PurePosixPath(result.history or "")
    if history.is_absolute() or ".." in history.parts:
        raise ReportError(f"{place}: history must be a path below the run folder")
    if result.findings and result.verdict != "fail":
        raise ReportError(f"{place} has findings, so its verdict cannot be {result.verdict}")
    # The verdict decides, so that a file with no `red` cannot look green.
    result.expected &= result.verdict == "fail"
    result.red |= result.verdict in ("fail", "inconclusive") and not result.expected
    if result.origin is None:
        result.origin = min(
            (line["ts"] for each in result.findings for line in each["witness"]), default=None
        )
    return result


def _finding(stored: Mapping[str, Any], place: str) -> dict[str, Any]:
    finding = take(stored, place, {"check": TEXT}, _FINDING_EXTRAS)
    if "span" in finding and (len(finding["span"]) != 2 or finding["span"][0] > finding["span"][1]):
        raise ReportError(f"{place}: span must be a beginning and an end")
    for number, line in enumerate(finding.get("witness", ()), 1):
        required = {"ts": MOMENT, "event": TEXT, **(_PROMISE if line.get("event") == "expect" else {})}
        take(line, f"{place}, witness {number}", required, {"began": MOMENT, "node": TEXT, "id": TEXT})
    check = CHECKS.get(finding["check"])
    return {
        "guarantee": check.guarantee if check else finding["check"],
        "message": "",
        "witness": [],
        **finding,
    }
