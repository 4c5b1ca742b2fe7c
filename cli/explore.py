"""`onemaster explore`: search for failures with random schedules of faults, and shrink them."""

import argparse
import math
import shlex
import sys
from pathlib import Path

from onemaster.cli.arguments import add_flags
from onemaster.cli.outcome import EXIT_CODES, print_json, refuse
from onemaster.core.errors import HarnessError, SetupError
from onemaster.fixtures.batches.exploring import Exploration, Failure
from onemaster.fixtures.batches.subruns import claim_parent_folder
from onemaster.fixtures.batches.trials import Trials
from onemaster.fixtures.catalog.variant import Variant, variant_flags
from onemaster.fixtures.running.flags import flags
from onemaster.fixtures.running.options import MAX_SEED, new_run_folder, seed_of
from onemaster.fixtures.schedules.drawing import ScheduleGenerator
from onemaster.fixtures.schedules.faults import kinds_on
from onemaster.reports.history.masking import shown
from onemaster.topologies.contracts.layout import Layout, Volume
from onemaster.topologies.contracts.topology import KEEP_ALIVE
from onemaster.topologies.kinds import DEFAULT_TOPOLOGY, TOPOLOGIES
from onemaster.topologies.runtimes.choice import Runtimes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--topology", type=str.lower, choices=list(TOPOLOGIES), help=f"default: {DEFAULT_TOPOLOGY.name}")
    add("--time-limit", type=float, default=300, metavar="SECONDS", help="for the search (default: 300)")
    add("--hazards", action="store_true", help="also draw what the topology is known not to survive")
    add("--keep-going", action="store_true", help="after a failure, look for other checks that fail")
    add("--no-shrink", action="store_true", help="save every schedule that fails as it was drawn")
    add_flags(parser, [*flags("--fault-seed", "--run-dir"), *variant_flags()])
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    if not 0 < arguments.time_limit < math.inf:
        return refuse(f"--time-limit: {arguments.time_limit:g} is not a number of seconds above 0")
    seed, variant = seed_of(arguments.given, MAX_SEED // 2), Variant(arguments.given)
    folder = Path(arguments.run_dir or new_run_folder())
    trials = Trials(folder, variant.given.words(), seed)
    try:
        generator, gaps = _generator(arguments, variant)
        topology = generator.timings.topology.name
        exploration = Exploration(generator, trials, folder, seed, _say)
        claim_parent_folder(folder)
        _say(f"Exploring {topology} with --fault-seed={seed}, in {folder}")
        exploration.run(
            arguments.time_limit, keep_going=arguments.keep_going, shrinking=not arguments.no_shrink
        )
    except HarnessError as error:
        exploration.inconclusive.append(str(error))
    verdict = "fail" if exploration.failures else "inconclusive" if exploration.inconclusive else "pass"
    if arguments.json:
        summary = {
            "verdict": verdict,
            "seed": seed,
            "schedules": exploration.schedules,
            "failed": exploration.failed,
            "inconclusive": exploration.inconclusive,
            "not_tested": gaps,
            "failures": [_as_json(failure) for failure in exploration.failures],
        }
        print_json(summary)
    else:
        _describe(exploration, variant.shown_words())
        failed = f", of which {exploration.failed} failed" if exploration.failed else ""
        not_tested = f" Not tested: {', '.join(gaps)}." if gaps else ""
        print(
            f"{verdict}: {exploration.schedules} schedules on {topology}{failed}. "
            f"Broker: {shown(trials.broker)}.{not_tested} Run folders: {folder}"
        )
    return EXIT_CODES[verdict]


def _generator(arguments: argparse.Namespace, variant: Variant) -> tuple[ScheduleGenerator, list[str]]:
    """With the faults that it cannot draw here."""
    runtimes = Runtimes(variant.given.one("--runtime"))
    topology = TOPOLOGIES[arguments.topology] if arguments.topology else variant.likeliest_topology
    variant.broker.fit(topology)
    if obstacle := variant.driver.cannot_run(topology) or runtimes.missing(topology):
        raise SetupError(f"--topology: {topology.name} {obstacle}")
    variant.validate([topology])
    for remark in variant.broker.imported.remarks:
        _say(shown(remark))
    uses_fuse = any(kind.needs_fuse for kind in kinds_on(topology))
    if no_fuse := uses_fuse and runtimes.missing(topology, Layout(volume=Volume.BREAKABLE)):
        _say(f"No power loss or disk fault will be drawn. That {no_fuse}")
    # Faults must be long enough, or for a pure pair short enough, for the user's own periods.
    generator = ScheduleGenerator(
        variant.timings(topology), arguments.hazards, not no_fuse, KEEP_ALIVE in variant.overrides
    )
    return generator, ["power loss", "disk faults"] if no_fuse else []


def _say(news: str) -> None:
    print(news, file=sys.stderr, flush=True)


def _as_json(failure: Failure) -> dict[str, object]:
    return {
        "check": failure.check,
        "faults": len(failure.schedule.faults),
        "schedule": str(failure.path),
        "runs": failure.runs,
        "reproduced": failure.reproduced,
        "found_after_seconds": round(failure.found_after, 1),
    }


def _describe(exploration: Exploration, options: list[str]) -> None:
    for failure in exploration.failures:
        print(f"\n{failure.check} failed: {shown(failure.message)}")
        if failure.runs:
            print(f"This does it in {failure.reproduced} of {failure.runs} runs:")
        else:
            print("This did it, and was not run again:")
        for name, value in failure.schedule.settings.items():
            print(f"  with {name}={value}")
        for fault in failure.schedule.faults:
            print(f"  {fault}")
        print(f"Run it again: {shlex.join(['onemaster', 'replay', str(failure.path), *options])}\n")
    for reason in exploration.inconclusive:
        print(f"inconclusive: {shown(reason)}")
