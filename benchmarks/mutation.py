"""How many mechanical mutants of the reference broker the suite catches.

    make mutation ARGS="run runs/mutation --seed 1 --count 150"
    make mutation ARGS="show runs/mutation"                  the survivors as diffs, and the figure
    make mutation ARGS="rerun runs/mutation ID... --cap 0"   with every scenario that reaches them

The first `run` in a folder copies the package there, and runs the suite once on the sound broker to learn
which scenario reaches which statement. Everything in that folder then uses that copy: after a change to the
suite or the broker, take a new folder. `run` draws among the mutations that some scenario reaches, and tries
on each the most specific scenarios, up to --cap, until one fails. It goes on where an earlier `run` stopped,
and a larger --count adds to the same draw. `rerun` also takes an outcome in place of ids, such as `survived`.

FOLDER/seed-N.json has each mutant's id, place, diff, outcome and scenarios. The outcomes:

    failed         a check found a violation
    cannot serve   it confirmed no send, long after the sound broker had; the gate would be red
    inconclusive   the gate was red, with no violation found
    survived       every scenario that was tried was green

Ids outlast changes to other lines, so one file of labels (--labels) serves many draws:

    format = 1
    0123456789 = { label = "equivalent", reason = "..." }   # or "outside" the guarantees, or a "hole"
"""

import argparse
import hashlib
import itertools
import json
import os
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mutation_coverage import Coverage, is_usable, measure
from mutation_figure import HARMLESS, INCONCLUSIVE, SURVIVED, figure, one_line, outcome_of, read_labels
from mutation_sites import Mutation, mutations_in, target_files
from mutation_trials import BROKER, Trial, take_snapshot

from onemaster.core.errors import HarnessError, SetupError
from onemaster.reports.verdicts.folders import read_document, replace_file

FORMAT = 1
LABELS = Path(__file__).with_name("mutation_labels.toml")
_COVERAGE_FILE = "coverage.json"
_TOPOLOGIES = "shared-file,pure-master-slave,lease-db,db-lock"
_SERVING_SLACK_SECONDS = 10


class Draw:
    """The mutants of one seed, as they are kept in the folder."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.folder = folder.absolute()
        self.snapshot = self.folder / "source"
        self.seed = seed
        self._path = self.folder / f"seed-{seed}.json"
        stored = read_document(self.folder, self._path.name, FORMAT) if self._path.exists() else {}
        self.records: dict[str, dict[str, Any]] = {each["id"]: each for each in stored.get("mutants", ())}

    def source(self, file: str) -> bytes:
        return (self.snapshot / BROKER / file).read_bytes()

    def mutations(self) -> list[Mutation]:
        """All that there are, in the seed's order."""
        files = target_files(self.snapshot / BROKER)
        found = (each for file in files for each in mutations_in(file, self.source(file)))
        return sorted(found, key=lambda each: hashlib.sha256(f"{self.seed} {each.id}".encode()).digest())

    def keep(self, mutation: Mutation, steps: list[dict[str, Any]], reached_by: int) -> dict[str, Any]:
        record = self.records[mutation.id] = {
            **{key: getattr(mutation, key) for key in ("id", "file", "line", "kind")},
            "diff": mutation.diff(self.source(mutation.file)),
            "outcome": outcome_of(steps),
            "reached_by": reached_by,
            "steps": steps,
        }
        _store(self._path, seed=self.seed, mutants=list(self.records.values()))
        return record


def _store(path: Path, **fields: object) -> None:
    replace_file(path, json.dumps({"format": FORMAT, **fields}, indent=1).encode())


def _coverage(draw: Draw, suite_options: Sequence[str] | None, requirements: Sequence[str] = ()) -> Coverage:
    if suite_options and not (draw.folder / _COVERAGE_FILE).exists():
        print(f"Measuring coverage on the sound broker: see {draw.folder / 'sound' / 'log'}", flush=True)
        take_snapshot(draw.snapshot)
        steps = measure(draw.snapshot, draw.folder / "sound", suite_options)
        _store(draw.folder / _COVERAGE_FILE, scenarios=steps)
    steps = read_document(draw.folder, _COVERAGE_FILE, FORMAT)["scenarios"]
    for step in steps:
        if step["red"] or not is_usable(step):
            use = "Used" if is_usable(step) else "Left out"
            print(f"{use}, {step['verdict']} on the sound broker: {step['test']}: {step['reason']}")
    return Coverage([step for step in steps if not requirements or step["requirement"] in requirements])


def _try_all(draw: Draw, coverage: Coverage, mutations: Sequence[Mutation], cap: int, jobs: int) -> None:
    waiting, done, began = list(mutations), 0, time.monotonic()
    running: dict[Mutation, tuple[Trial, int]] = {}
    while waiting or running:
        while waiting and len(running) < jobs:
            mutation = waiting.pop(0)
            running[mutation] = _start(draw, coverage, mutation, cap)
        time.sleep(0.1)
        for mutation in [each for each, (trial, _) in running.items() if not trial.running]:
            trial, planned = running.pop(mutation)
            steps = trial.finish()
            if outcome_of(steps) == SURVIVED:
                if len(steps) < planned:
                    raise HarnessError(f"the run in {trial.folder} ended early")
                shutil.rmtree(trial.folder)
            record, done = draw.keep(mutation, steps, len(coverage.reaching(mutation))), done + 1
            print(
                f"[{done}/{len(mutations)}, {time.monotonic() - began:.0f} s] {one_line(record)}", flush=True
            )


def _start(draw: Draw, coverage: Coverage, mutation: Mutation, cap: int) -> tuple[Trial, int]:
    scenarios = list(itertools.islice(coverage.in_order(mutation), cap or None))
    if not scenarios:
        raise SetupError(f"no scenario of those requirements reaches the mutant {mutation.id}")
    plan = {
        each.test: each.first_receipt and 2 * each.first_receipt + _SERVING_SLACK_SECONDS
        for each in scenarios
    }
    topologies = ",".join(sorted({each.topology for each in scenarios}))
    options = ["-n0", f"--topology={topologies}", f"--fault-seed={draw.seed}"]
    changed = {mutation.file: mutation.apply(draw.source(mutation.file))}
    return Trial(draw.snapshot, changed, draw.folder / "mutants" / mutation.id, options, plan), len(plan)


def _run(draw: Draw, arguments: argparse.Namespace) -> None:
    coverage = _coverage(draw, [f"--topology={arguments.topology}", *arguments.suite_option])
    every = draw.mutations()
    reached = [each for each in every if coverage.reaching(each)]
    print(f"Some scenario reaches {len(reached)} of {len(every)} mutations.", flush=True)
    untried = [each for each in reached[: arguments.count] if each.id not in draw.records]
    _try_all(draw, coverage, untried, arguments.cap, arguments.jobs)


def _rerun(draw: Draw, arguments: argparse.Namespace) -> None:
    labels = _labels(arguments)
    ids = set()
    for word in arguments.mutants:
        harmful = (id for id in draw.records if labels.get(id) not in HARMLESS)
        named = {id for id in harmful if draw.records[id]["outcome"] == word} | ({word} & draw.records.keys())
        if not named:
            raise SetupError(f"no mutant of seed {draw.seed} has the id or the outcome {word!r}")
        ids |= named
    chosen = [each for each in draw.mutations() if each.id in ids]
    _try_all(draw, _coverage(draw, None, arguments.requirement), chosen, arguments.cap, arguments.jobs)


def _show(draw: Draw, arguments: argparse.Namespace) -> None:
    if not draw.records:
        raise SetupError(f"{draw.folder} holds no mutant of seed {draw.seed}")
    labels = _labels(arguments)
    for record in sorted(draw.records.values(), key=lambda each: (each["file"], each["line"])):
        if arguments.all or (record["outcome"] in (SURVIVED, INCONCLUSIVE) and record["id"] not in labels):
            print(f"{one_line(record)}\n{record['diff']}\n")


def _labels(arguments: argparse.Namespace) -> dict[str, str]:
    return read_labels(arguments.labels or LABELS) if arguments.labels or LABELS.exists() else {}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(required=True)
    run, rerun, show = (commands.add_parser(name) for name in ("run", "rerun", "show"))
    for command, action in ((run, _run), (rerun, _rerun), (show, _show)):
        command.set_defaults(action=action)
        command.add_argument("folder", type=Path)
        command.add_argument("--seed", type=int, default=1)
        command.add_argument("--labels", type=Path, help=f"default: benchmarks/{LABELS.name}")
    for command, cap in ((run, 5), (rerun, 0)):
        command.add_argument("--cap", type=int, default=cap, help=f"scenarios a mutant; 0 is all ({cap})")
        command.add_argument("--jobs", type=int, default=2 * len(os.sched_getaffinity(0)))
    run.add_argument("--count", type=int, default=150, help="0 only measures the coverage")
    run.add_argument("--topology", default=_TOPOLOGIES, help="where the coverage is measured")
    run.add_argument("--suite-option", action="append", default=[], help="for the run that measures it")
    rerun.add_argument("mutants", nargs="+", metavar="ID", help="or an outcome, less those labelled harmless")
    rerun.add_argument("--requirement", action="append", default=[], help="try only its scenarios")
    show.add_argument("--all", action="store_true", help="the caught and the labelled too")
    return parser


def main() -> int:
    arguments = _parser().parse_args()
    try:
        labels = _labels(arguments)
        draw = Draw(arguments.folder, arguments.seed)
        arguments.action(draw, arguments)
    except (HarnessError, SetupError) as error:
        print(f"mutation: {error}", file=sys.stderr)
        return 2
    print(*figure(list(draw.records.values()), labels), sep="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
