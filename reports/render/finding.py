"""One finding as a page of Markdown that a broker's maintainer can act on with nothing else at hand."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from onemaster.reports.history.events import MICROSECONDS, Event
from onemaster.reports.history.masking import mask
from onemaster.reports.history.wording import describe_findings
from onemaster.reports.render.logs import MAX_LOGS, Log, LogLine, log_files, read_log
from onemaster.reports.render.markdown import bullets, code_block, escaped, fenced
from onemaster.reports.render.overview import tested_broker
from onemaster.reports.verdicts.results import RunResults, ScenarioResult

_AROUND = 6
_MOST_COMPLAINTS = 12
_LINE_CHARACTERS = 300
_MOST_STEPS = 40
_COMPLAINT = re.compile(r"\b(?:WARN(?:ING)?|ERROR|FATAL|SEVERE|CRITICAL)\b|\[(?:error|warning)\]|^Caused by")


@dataclass(frozen=True)
class FailedRun:
    folder: Path
    results: RunResults
    result: ScenarioResult
    events: Sequence[Event]


def finding_report(run: FailedRun, check: str, facts: Sequence[str], schedule: str, command: str) -> str:
    results, result, origin = run.results, run.result, run.result.origin or 0
    findings = [each for each in result.findings if each["check"] == check]
    started = [event for event in run.events if event.event == "node_start"]
    settings = {**(started[0].extra.get("settings", {}) if started else {}), **results.client_settings}
    tested = [
        f"Broker: {tested_broker(results)}",
        f"Topology: {result.topology}, {results.runtime} runtime, time scale {results.time_scale:g}",
        f"Client: {results.client}",
        f"Database, if the topology has one: {results.database}",
    ]
    others = [each for each in result.failed_checks if each != check]
    blocks = [
        f"# {escaped(tested_broker(results))} breaks: {escaped(findings[0]['guarantee'])}",
        bullets([*facts, *([f"The same run also failed {', '.join(others)}"] if others else []), *tested]),
        *("## To see it", code_block([command]), "The schedule:", fenced(mask(schedule).rstrip(), "toml")),
        *("## Settings", code_block(f"{name}={value}" for name, value in settings.items())),
        *(f"Setting: {escaped(each)}" for each in result.advice),
        *("## What happened", code_block(_steps(run.events, origin))),
        *("## Witness", code_block(describe_findings(findings, origin))),
        *_logs(run, findings[0]),
        f"The whole history and logs: {escaped(str((run.folder / (result.history or '')).parent))}",
    ]
    return "\n\n".join(blocks) + "\n"


def _steps(events: Sequence[Event], origin: int) -> Iterator[str]:
    steps = ("fault", "heal", "node_start", "node_exit", "drain", "cold_restart")
    for event in [each for each in events if each.event in steps][:_MOST_STEPS]:
        words = (event.event.replace("_", " "), event.extra.get("fault"), event.node)
        yield f"{(event.ts - origin) / MICROSECONDS:8.3f} s  {': '.join(filter(None, words))}"


def _logs(run: FailedRun, finding: dict[str, object]) -> Iterator[str]:
    if not (run.result.history and run.result.logs_masked):
        return
    witness = finding["witness"]
    assert isinstance(witness, list)
    moments = [each.get("since", each["ts"]) for each in witness]
    first_fault = next((event.ts for event in run.events if event.event == "fault"), 0)
    starts = {event.node or "": event.ts for event in reversed(run.events) if event.event == "node_start"}
    for path in log_files(run.folder, run.result.history)[:MAX_LOGS]:
        log = read_log(path, starts, whole=True)
        if path.stem in starts and (lines := _excerpt(log, [first_fault, *moments], run.result.origin or 0)):
            yield from (f"## Log of {escaped(log.name)}", code_block(lines))


def _excerpt(log: Log, moments: Sequence[int], origin: int) -> list[str]:
    """What lies around each moment, and the first of each sort of complaint since the first moment."""
    # A stack's frames are indented, and would crowd out all else.
    lines = [(n, line) for n, line in enumerate(log.lines, 1) if line.text and not line.text[0].isspace()]
    places = [bisect_right(lines, log.line_at(ts) or 0, key=lambda each: each[0]) for ts in moments]
    if not any(line.ts for _, line in lines):
        places = [0, len(lines)]
    complaints: dict[str, int] = {}
    for place, (_, line) in list(enumerate(lines))[places[0] :]:
        if _COMPLAINT.search(line.text):
            complaints.setdefault(re.sub(r"\d+", "", line.text)[:100], place)
    chosen = {place + step for place in places for step in range(-_AROUND // 2, _AROUND)}
    chosen.update(list(complaints.values())[:_MOST_COMPLAINTS])
    return [_numbered(*lines[place], origin) for place in range(len(lines)) if place in chosen]


def _numbered(number: int, line: LogLine, origin: int) -> str:
    moment = f"{(line.ts - origin) / MICROSECONDS:.3f} s" if line.ts else ""
    return f"{number:>5} {moment:>10}  {line.text[:_LINE_CHARACTERS]}"
