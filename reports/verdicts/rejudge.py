"""Judges stored histories: each scenario's on its own, and all other files as one log."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from onemaster.core.errors import SetupError
from onemaster.reports.history.reading import History, UnreadableLine, history_files, joined, read_history
from onemaster.reports.verdicts.folders import file_inside
from onemaster.reports.verdicts.judge import Judgement, Verdict, judge
from onemaster.reports.verdicts.results import RESULTS_FILE
from onemaster.reports.verdicts.stored_results import read_results

_UNREADABLE_SHOWN = 5


@dataclass(frozen=True)
class Rejudged:
    name: str
    judgement: Judgement
    events: int
    unreadable: int
    origin: int


def rejudge(paths: Sequence[Path], *, drained: bool = False, settle: float | None = None) -> list[Rejudged]:
    """Raises HistoryError if a path cannot be read at all."""
    judged = []
    for name, history in _separate_histories(paths):
        judgement = judge(history.events, drained=drained, settle=settle)
        if history.unreadable:
            judgement = _in_view_of(history.unreadable, judgement)
        if history.repeated:
            note = f"{history.repeated:,} events are the same in two files, time included, and count once."
            judgement = replace(judgement, notes=[*judgement.notes, note])
        counts = len(history.events) + history.repeated, len(history.unreadable)
        judged.append(Rejudged(name, judgement, *counts, history.events[0].ts))
    return judged


def _in_view_of(lines: Sequence[UnreadableLine], judgement: Judgement) -> Judgement:
    """Each unreadable line may be the very send or delivery whose absence makes one message an offender."""
    shown = "; ".join(map(str, lines[:_UNREADABLE_SHOWN]))
    doubts = [*judgement.doubts, f"unreadable lines: {len(lines):,} ({shown})"]
    if len({id for finding in judgement.findings for id in finding.violation.ids}) > len(lines):
        return replace(judgement, doubts=doubts)
    doubts += (f"perhaps: {each.violation.message}" for each in judgement.findings if each.violation.ids)
    return replace(
        judgement, doubts=doubts, findings=[each for each in judgement.findings if not each.violation.ids]
    )


def missing_from_runs(paths: Sequence[Path]) -> Iterator[str]:
    """The histories that are left in a run folder cannot tell of those that are not."""
    for folder in (path for path in paths if file_inside(path, RESULTS_FILE)):
        try:
            results = read_results(folder)
        except SetupError:  # an application's own file of that name
            continue
        if not results.whole:
            yield f"the run in {folder} did not finish"
        for each in results.scenarios:
            if each.verdict != "skipped" and not (each.history and file_inside(folder, each.history)):
                yield f"{folder} lacks the history of {each.requirement} on {each.topology}, {each.name}"


def overall(histories: Sequence[Rejudged], missing: Sequence[str] = ()) -> Verdict:
    verdicts = {each.judgement.verdict for each in histories} | ({"inconclusive"} if missing else set())
    return "fail" if "fail" in verdicts else "pass" if verdicts == {"pass"} else "inconclusive"


def _separate_histories(paths: Sequence[Path]) -> Iterator[tuple[str, History]]:
    """Scenarios run side by side and reuse node names, so read as one log they would show two masters.

    A single scenario stays with the other files, which may be the rest of its history.
    """
    histories = [(str(file), read_history(file)) for file in history_files(paths)]
    if sum(_is_a_scenario(history) for _, history in histories) > 1:
        yield from (each for each in histories if _is_a_scenario(each[1]))
        histories = [each for each in histories if not _is_a_scenario(each[1])]
    if histories:
        more = f" and {len(histories) - 1} more" if histories[1:] else ""
        yield histories[0][0] + more, joined([each for _, each in histories])


def _is_a_scenario(history: History) -> bool:
    return any(event.event == "start" and "scenario" in event.extra for event in history.events)
