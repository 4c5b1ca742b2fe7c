"""`onemaster check`: judge a stored history again."""

import argparse
import math
from collections import Counter
from pathlib import Path

from onemaster.cli.arguments import add_plugin_flag
from onemaster.cli.outcome import EXIT_CODES, print_json, refuse
from onemaster.reports.history.reading import HistoryError
from onemaster.reports.history.wording import describe_findings, printable
from onemaster.reports.verdicts.rejudge import Rejudged, missing_from_runs, overall, rejudge


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths",
        nargs="+",
        type=Path,
        metavar="HISTORY",
        help="JSON Lines files, folders of them, or a run folder",
    )
    add("--drained", action="store_true", help="the destinations were empty before the log and after it")
    add("--settle", type=_seconds, metavar="SECONDS", help="a message overtaken by this much is lost")
    add_plugin_flag(parser)
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    try:
        histories = rejudge(arguments.paths, drained=arguments.drained, settle=arguments.settle)
    except HistoryError as error:
        return refuse(printable(error))
    missing = list(missing_from_runs(arguments.paths))
    verdict = overall(histories, missing)
    counts = sum((Counter(each.judgement.counts) for each in histories), Counter[str]())
    events = sum(each.events for each in histories)
    if arguments.json:
        print_json(
            {
                "verdict": verdict,
                "events": events,
                "unreadable": sum(each.unreadable for each in histories),
                "counts": counts,
                "findings": [
                    {**finding.as_json(), "history": each.name}
                    for each in histories
                    for finding in each.judgement.findings
                ],
                "reasons": [doubt for each in histories for doubt in each.judgement.doubts] + missing,
                "notes": list(dict.fromkeys(note for each in histories for note in each.judgement.notes)),
            }
        )
    else:
        for each in histories:
            _describe(each, named=len(histories) > 1)
        for doubt in missing:
            print(f"In doubt: {printable(doubt)}")
        classes = ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "no messages"
        print(f"{verdict}: {events:,} events; {classes}")
    return EXIT_CODES[verdict]


def _describe(history: Rejudged, *, named: bool) -> None:
    judgement = history.judgement
    lines = describe_findings([finding.as_json() for finding in judgement.findings], history.origin)
    lines += (f"In doubt: {printable(doubt)}" for doubt in judgement.doubts)
    lines += (f"Note: {printable(note)}" for note in judgement.notes)
    if named:
        print(f"{judgement.verdict}: {printable(history.name)}")
    for line in lines:
        print(f"  {line}" if named else line)


def _seconds(text: str) -> float:
    try:
        if 0 <= (seconds := float(text)) < math.inf:
            return seconds
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds from 0 up")
