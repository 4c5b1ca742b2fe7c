"""Makes an expectations file from a run, so that a gate fails only on what is new."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import tomli_w

from onemaster.core.errors import SetupError
from onemaster.reports.history.masking import shown
from onemaster.reports.render.overview import in_order, subject
from onemaster.reports.verdicts.expectations import EXPECTATIONS_FORMAT, Expectation
from onemaster.reports.verdicts.results import RunResults, ScenarioResult

# A wrong `always` turns the gate red on a lucky run, so one or two failures are not grounds for it.
RUNS_FOR_ALWAYS = 5


def check_destination(path: Path, run_folder: Path) -> None:
    """The run folder is yet to be made, and may hold it."""
    if os.path.lexists(path):
        raise SetupError(f"{path} exists, and is never written over. Name a new file, or remove it")
    writable = os.path.isdir(path.parent) and os.access(path.parent, os.W_OK | os.X_OK)
    if not writable and path.parent != run_folder:
        raise SetupError(f"cannot write {path}: {path.parent} is not a writable folder")


def baseline(results: RunResults, in_force: Sequence[Expectation]) -> list[Expectation]:
    """The entries in force that the run does not contradict, and one for each other violation."""
    if not results.whole:
        raise SetupError("the run did not finish")
    judged = [each for each in sorted(results.scenarios, key=in_order) if each.verdict != "skipped"]
    if not judged:
        raise SetupError("no scenario was judged")
    if unsure := [each for each in judged if each.verdict == "inconclusive"]:
        raise SetupError(
            f"{unsure[0].requirement} on {unsure[0].topology} was inconclusive, so its violations are unknown"
        )
    kept = [revised for entry in in_force if (revised := _revised(entry, judged))]
    return kept + list(_new_entries(judged, kept))


def write_baseline(path: Path, results: RunResults, in_force: Sequence[Expectation]) -> int:
    """Returns the number of entries."""
    entries = baseline(results, in_force)
    comments = [f"Known violations, written by onemaster: {subject(results)}, seed {results.seed}."]
    comments += dict.fromkeys(
        f"Not judged, because it was skipped: {each.requirement} on {each.topology}."
        for each in results.scenarios
        if each.verdict == "skipped"
    )
    comments += (f"Not judged, because it cannot run there: {name}." for name in results.not_run)
    text = "".join(f"# {shown(each)}\n" for each in comments) + f"format = {EXPECTATIONS_FORMAT}\n"
    for entry in entries:
        text += "\n[[expect]]\n" + tomli_w.dumps(
            {key: value for key, value in asdict(entry).items() if value}
        )
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}") from error
    return len(entries)


def _revised(entry: Expectation, judged: Sequence[ScenarioResult]) -> Expectation | None:
    covered = (each for each in judged if entry.covers(each.requirement, each.topology, each.name))
    failed = [entry.check in each.failed_checks for each in covered]
    if entry.when == "sometimes" or all(failed):
        return entry
    return replace(entry, when="sometimes") if any(failed) else None


def _new_entries(judged: Sequence[ScenarioResult], kept: Sequence[Expectation]) -> Iterator[Expectation]:
    repetitions = defaultdict(list)
    for each in judged:
        repetitions[each.requirement, each.topology, each.name].append(each)
    for (requirement, topology, name), runs in repetitions.items():
        listed = {entry.check for entry in kept if entry.covers(requirement, topology, name)}
        for check in dict.fromkeys(check for run in runs for check in run.failed_checks):
            if check not in listed:
                failures = sum(check in run.failed_checks for run in runs)
                when = "always" if failures == len(runs) >= RUNS_FOR_ALWAYS else "sometimes"
                reason = f"Failed in {failures} of {len(runs)} runs when the baseline was written."
                yield Expectation(requirement, topology, check, when, reason, name)
