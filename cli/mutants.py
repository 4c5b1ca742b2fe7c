"""`onemaster mutants`: run each planted bug against its requirement, and count the catches."""

import argparse
import itertools
import sys
from dataclasses import asdict
from pathlib import Path

from onemaster.broker_ref.mutants import MUTANTS
from onemaster.cli.arguments import add_flags
from onemaster.cli.outcome import INCONCLUSIVE, PASSED, VIOLATION, print_json, refuse
from onemaster.fixtures.batches.matrix import MutantTarget, Tally, hunt, out_of_reach
from onemaster.fixtures.running.flags import flags
from onemaster.fixtures.running.options import new_run_folder, repeat_of

_PASSED_ON = ("--runtime", "--time-scale", "--client", "--database")
_NAME_WIDTH = max(map(len, MUTANTS))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("names", nargs="*", metavar="MUTANT", help="only these (default: all)")
    add_flags(parser, flags("--repeat", "--run-dir", *_PASSED_ON))
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    if unknown := [name for name in arguments.names if name not in MUTANTS]:
        return refuse(f"there is no mutant {unknown[0]!r}. Choose from: {', '.join(MUTANTS)}")
    chosen = (MUTANTS[name] for name in dict.fromkeys(arguments.names or MUTANTS))
    targets = [MutantTarget(each.name, each.topology, each.requirement, each.check) for each in chosen]
    repeat, folder = repeat_of(arguments.given), Path(arguments.run_dir or new_run_folder())
    options = arguments.given.only(flags(*_PASSED_ON)).words()
    not_run = {each: tally for each in targets if (tally := out_of_reach(each, arguments.runtime))}
    hunted = hunt([each for each in targets if each not in not_run], repeat, folder, options)
    tallies = []
    for tally in itertools.chain(hunted, not_run.values()):
        tallies.append(tally)
        print(_row(tally), file=sys.stderr if arguments.json else sys.stdout, flush=True)
    if arguments.json:
        print_json({"mutants": [asdict(tally) for tally in tallies]})
    else:
        always = sum(tally.caught == repeat for tally in tallies)
        absent = f" Not run: {', '.join(each.name for each in not_run)}." if not_run else ""
        print(f"{always} of {len(tallies)} mutants were caught every time.{absent} Run folders: {folder}")
    if any(tally.caught < tally.runs for tally in tallies):
        return VIOLATION
    # As with --topology=all, a topology that cannot run here counts only if it was asked for by name.
    excused = 0 if arguments.names or (arguments.runtime or "").lower() == "docker" else len(not_run)
    return PASSED if sum(not tally.runs for tally in tallies) == excused else INCONCLUSIVE


def _row(tally: Tally) -> str:
    score = f"{tally.caught}/{tally.runs}" if tally.runs else "not run"
    remark = f"  {'MISSED: ' if tally.runs else ''}{tally.reason}" if tally.reason else ""
    aim = f"{tally.topology:<18} {tally.requirement:<8} {tally.check:<22}"
    return f"{tally.name:<{_NAME_WIDTH}} {aim} {score}{remark}"
