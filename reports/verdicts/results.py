"""`results.json`: what each scenario of a run came to."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from onemaster.core.validation import one_of
from onemaster.reports.verdicts.folders import replace_file
from onemaster.reports.verdicts.shapes import Flag, Moment, Number, Stored, Whole

RESULTS_FORMAT = 1
RESULTS_FILE = "results.json"
HISTORY_FILE = "history.jsonl"
# Also those of every run whose results name none.
DEFAULT_CLIENT, DEFAULT_DATABASE = "stomp", "mysql"


@dataclass
class ScenarioResult(Stored):
    name: str
    requirement: str
    topology: str
    verdict: Annotated[str, one_of(("pass", "fail", "inconclusive", "skipped"))]
    expected: Flag = False
    """It failed, and just as the expectations file says."""
    findings: list[dict[str, Any]] = field(default_factory=list)
    history: str | None = None
    seconds: Number = 0.0
    reason: str | None = None
    """Why it is inconclusive or skipped, or why its failure was expected."""
    red: Flag = False
    """It fails the gate."""
    repetition: Whole = 1
    claim: str = ""
    """The scenario's own one-line account of what it shows."""
    origin: Moment | None = None
    """The time of the history's first event."""
    counts: dict[str, Whole] = field(default_factory=dict)
    measures: dict[str, list[Number]] = field(default_factory=dict)
    rerun: str | None = None
    title: str = ""
    """The requirement's."""
    known: list[str] = field(default_factory=list)
    """The checks that the expectations list for it."""
    advice: list[str] = field(default_factory=list)
    """Each setting in force that is known to cause such a failure, and how to mend it."""
    logs_masked: Flag = False
    """The passwords that its nodes were given have been taken out of their logs."""

    def as_plain(self) -> Any:
        """Of built-in types alone, as xdist needs. A witness may hold a subclass of `str`."""
        return json.loads(json.dumps(vars(self)))

    @property
    def failed_checks(self) -> list[str]:
        return list(dict.fromkeys(finding["check"] for finding in self.findings))


class Gap(NamedTuple):
    """Something that was asked for, and not tested."""

    name: str
    about: str
    keys: tuple[str, ...]
    """What --allow-skip may call it."""


@dataclass
class OwnConfig(Stored):
    """Of a run on the user's own configuration."""

    files: list[str]
    remarks: list[str] = field(default_factory=list)
    """What the sandbox replaced, ignored and assumed."""
    diff: str = ""
    by_hand: list[str] = field(default_factory=list)
    """The mistakes that the diff does not mend."""
    unselected: list[str] = field(default_factory=list)
    """Requirements that apply, and that the run had no scenario of."""
    inherent: dict[str, str] = field(default_factory=dict)
    """Requirements that failed only as the broker is known to in its safest settings, with the reasons."""


@dataclass
class RunResults:
    broker: str
    runtime: str
    seed: Whole
    broker_version: str | None = None
    mutant: str | None = None
    client: str = DEFAULT_CLIENT
    database: str = DEFAULT_DATABASE
    settings: dict[str, str] = field(default_factory=dict)
    """The user's own, from --broker-config and --broker-set, less any secret."""
    client_settings: dict[str, str] = field(default_factory=dict)
    time_scale: Number = 1.0
    finished: Flag = False
    not_run: dict[str, str] = field(default_factory=dict)
    """Topologies that were asked for and cannot run on the machine, with the reasons."""
    scenarios: list[ScenarioResult] = field(default_factory=list)
    not_started: list[str] = field(default_factory=list)
    """pytest's ids of what was to run and has not begun, or could not be collected."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Requirements and schedules that were asked for and that another option left out, with the reasons."""
    forbidden_gaps: list[str] = field(default_factory=list)
    """The names of those that --fail-on-skip does not allow."""

    own_config: OwnConfig | None = None

    @property
    def gaps(self) -> list[Gap]:
        skipped = (each for each in self.scenarios if each.verdict == "skipped")
        found = {
            Gap(f"{each.requirement} on {each.topology}", each.title, (each.requirement, each.topology))
            for each in skipped
        }
        return sorted(found) + [Gap(name, "", (name,)) for name in (*self.not_run, *self.left_out)]

    @property
    def whole(self) -> bool:
        """It came to its end, and left nothing out."""
        return self.finished and not self.not_started

    @property
    def verdict(self) -> str:
        """The gate's. An expected failure passes it; a run that is partial, or judged nothing, does not."""
        if any(each.red and each.verdict != "inconclusive" for each in self.scenarios):
            return "fail"
        verdicts = {each.verdict for each in self.scenarios} - {"skipped"}
        shown = self.whole and verdicts and "inconclusive" not in verdicts and not self.forbidden_gaps
        return "pass" if shown else "inconclusive"

    def write(self, run_folder: Path) -> None:
        """In one step, so that a run that is killed leaves the file whole."""
        replace_file(run_folder / RESULTS_FILE, self.as_stored())

    def as_stored(self) -> bytes:
        # Not asdict: this runs several times for each scenario, and copying every witness would dominate.
        scenarios = [
            {name: value for name, value in vars(each).items() if name != "reason" or value is not None}
            for each in self.scenarios
        ]
        document = {"format": RESULTS_FORMAT, **vars(self), "scenarios": scenarios}
        return json.dumps(document, indent=1, default=vars).encode() + b"\n"
