"""`results.json`: what each scenario of a run came to."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

RESULTS_FORMAT = 1
RESULTS_FILE = "results.json"
HISTORY_FILE = "history.jsonl"


@dataclass
class ScenarioResult:
    name: str
    requirement: str
    topology: str
    verdict: str
    expected: bool = False
    """It failed, and just as the expectations file says."""
    findings: list[dict[str, Any]] = field(default_factory=list)
    history: str | None = None
    seconds: float = 0.0
    reason: str | None = None
    """Why it is inconclusive or skipped, or why its failure was expected."""
    red: bool = False
    """It fails the gate."""
    repetition: int = 1
    claim: str = ""
    """The scenario's own one-line account of what it shows."""
    origin: int | None = None
    """The time of the history's first event."""
    counts: dict[str, int] = field(default_factory=dict)
    measures: dict[str, list[float]] = field(default_factory=dict)
    rerun: str | None = None


@dataclass
class RunResults:
    broker: str
    runtime: str
    seed: int
    mutant: str | None = None
    settings: dict[str, str] = field(default_factory=dict)
    """The user's --broker-set, less any secret."""
    time_scale: float = 1.0
    finished: bool = False
    not_run: dict[str, str] = field(default_factory=dict)
    """Topologies that were asked for and cannot run on the machine, with the reasons."""
    scenarios: list[ScenarioResult] = field(default_factory=list)

    def write(self, run_folder: Path) -> None:
        """In one step, so that a run that is killed leaves the file whole."""
        document = {"format": RESULTS_FORMAT, **asdict(self)}
        for scenario in document["scenarios"]:
            if scenario["reason"] is None:
                del scenario["reason"]
        draft = run_folder / f".{RESULTS_FILE}.draft"
        draft.write_text(json.dumps(document, indent=1) + "\n")
        draft.replace(run_folder / RESULTS_FILE)
