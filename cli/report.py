"""`onemaster report`: draw a stored run or audit again, or compare runs."""

import argparse
import os
import string
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rich.text import Text

from onemaster.cli.arguments import add_plugin_flag
from onemaster.cli.outcome import EXIT_CODES, print_json, refuse
from onemaster.core.errors import SetupError
from onemaster.reports.history.masking import shown
from onemaster.reports.render import overview, terminal
from onemaster.reports.render.comparison import StoredRun, compare_runs
from onemaster.reports.render.html import publishing
from onemaster.reports.render.html.audit import AUDIT_FILE, read_audit
from onemaster.reports.verdicts.results import RESULTS_FILE
from onemaster.reports.verdicts.stored_results import read_results

_LABELS = string.ascii_uppercase


class _Made(NamedTuple):
    page: Path
    lines: list[Text]
    verdict: Text
    fields: dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folders", nargs="+", type=Path, metavar="RUN_DIR", help="later runs are compared with the first")
    add(
        "--out",
        type=Path,
        metavar="DIR",
        help="write the page and the summary here (default: the last RUN_DIR)",
    )
    add_plugin_flag(parser)
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    try:
        folders = [_folder(path) for path in arguments.folders]
        out = arguments.out or folders[-1]
        if len(folders) > 1:
            made = _compare(folders, out)
        else:
            made = (_draw_run if os.path.lexists(folders[0] / RESULTS_FILE) else _draw_audit)(folders[0], out)
    except SetupError as error:
        return refuse(shown(error))
    if arguments.json:
        print_json({**made.fields, "page": str(made.page)})
    else:
        lines = [*made.lines, Text(f"Report: {shown(made.page)}"), made.verdict]
        sys.stdout.write(terminal.as_string(lines, colour=sys.stdout.isatty(), encoding=sys.stdout.encoding))
    return EXIT_CODES[made.fields["verdict"]]


def _folder(path: Path) -> Path:
    folder = path.parent if path.name in (RESULTS_FILE, AUDIT_FILE) and not os.path.isdir(path) else path
    if not os.path.isdir(folder):
        raise SetupError(f"{path} is not a folder. Name a run folder, such as one below runs/")
    if not any(os.path.lexists(folder / name) for name in (RESULTS_FILE, AUDIT_FILE)):
        below = sorted(each.parent for each in folder.glob(f"*/{RESULTS_FILE}"))
        hint = f" Did you mean {below[-1]}?" if below else ""
        raise SetupError(f"{folder} holds neither a run's {RESULTS_FILE} nor an audit's {AUDIT_FILE}.{hint}")
    return folder


def _draw_run(folder: Path, out: Path) -> _Made:
    results = read_results(folder)
    counts = Counter(overview.standing(each).key for each in results.scenarios)
    gaps = [gap.name for gap in results.gaps]
    return _Made(
        publishing.publish_run(results, folder, out),
        terminal.run_lines(results, witnesses=True),
        terminal.verdict_line(results),
        {"verdict": results.verdict, "finished": results.finished, "counts": counts, "not_tested": gaps},
    )


def _draw_audit(folder: Path, out: Path) -> _Made:
    summary = read_audit(folder)
    words = summary["verdict"].upper() + (f": {summary['reason']}" if summary["reason"] else "")
    fields = {"verdict": summary["verdict"], "counts": summary["counts"]}
    return _Made(publishing.publish_audit(summary, out), [], Text(shown(words)), fields)


def _compare(folders: Sequence[Path], out: Path) -> _Made:
    if len(folders) > len(_LABELS):
        raise SetupError(f"{len(folders)} runs are too many: compare at most {len(_LABELS)}")
    if any(os.path.samefile(folders[0], each) for each in folders[1:]):
        raise SetupError(f"{folders[0]} is named twice, and a run cannot differ from itself")
    runs = [StoredRun(label, each, read_results(each)) for label, each in zip(_LABELS, folders, strict=False)]
    comparison = compare_runs(runs)
    comparison.doubts.extend(
        f"run {each.label} did not test {gap}" for each in runs[1:] for gap in each.results.forbidden_gaps
    )
    page = publishing.publish_comparison(comparison, out)
    *lines, verdict = terminal.comparison_lines(comparison)
    return _Made(page, lines, verdict, comparison.as_json())
