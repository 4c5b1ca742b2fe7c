"""`onemaster explore`: search for failures with random schedules of faults, and shrink them."""

import argparse
import math
import sys
from functools import partial
from pathlib import Path

from onemaster.cli.arguments import add_flags
from onemaster.cli.outcome import EXIT_CODES, print_json, refuse
from onemaster.core.errors import HarnessError, SetupError
from onemaster.fixtures.batches.exploring import Exploration, Failure, Finding
from onemaster.fixtures.batches.subruns import claim_parent_folder
from onemaster.fixtures.batches.trials import Trials
from onemaster.fixtures.catalog.variant import Variant, variant_flags
from onemaster.fixtures.running.flags import flags
from onemaster.fixtures.running.options import MAX_SEED, new_run_folder, seed_of
from onemaster.fixtures.running.workers import default_workers
from onemaster.fixtures.schedules.drawing import RARE_KEEP_ALIVE, ScheduleGenerator
from onemaster.fixtures.schedules.faults import kinds_on
from onemaster.fixtures.schedules.schedule import read_schedule
from onemaster.reports.history.masking import shown
from onemaster.topologies.contracts.layout import Layout, Volume
from onemaster.topologies.contracts.topology import KEEP_ALIVE
from onemaster.topologies.kinds import DEFAULT_TOPOLOGY, TOPOLOGIES
from onemaster.topologies.runtimes.choice import Runtimes

_MOST_WORKERS = 64


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--topology", type=str.lower, choices=list(TOPOLOGIES), help=f"default: {DEFAULT_TOPOLOGY.name}")
    add("--time-limit", type=float, default=300, metavar="SECONDS", help="for the search (default: 300)")
    add("--hazards", action="store_true", help="also draw what the topology is known not to survive")
    add("--keep-going", action="store_true", help="after a failure, look for others")
    add("--no-shrink", action="store_true", help="save every schedule that fails as it was drawn")
    add("--from", dest="given_schedule", type=Path, metavar="SCHEDULE", help="draw only this, to shrink it")
    add("-n", dest="workers", type=int, metavar="N", help="run that many schedules at once")
    add_flags(parser, [*flags("--fault-seed", "--run-dir"), *variant_flags()])
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    if not 0 < arguments.time_limit < math.inf:
        return refuse(f"--time-limit: {arguments.time_limit:g} is not a number of seconds above 0")
    if arguments.workers is not None and not 1 <= arguments.workers <= _MOST_WORKERS:
        return refuse(f"-n: {arguments.workers} is not a number from 1 to {_MOST_WORKERS}")
    only = arguments.given_schedule and read_schedule(arguments.given_schedule)
    if only and arguments.topology not in (None, only.topology.name):
        return refuse(f"--topology: {arguments.given_schedule} is a schedule of {only.topology.name}")
    seed, variant = seed_of(arguments.given, MAX_SEED // 2), Variant(arguments.given)
    folder = Path(arguments.run_dir or new_run_folder())
    generator, gaps = _generator(
        only.topology.name if only else arguments.topology, arguments.hazards, variant
    )
    workers = arguments.workers or default_workers(generator.timings.topology, variant.driver)
    trials = Trials(folder, variant.given.words(), seed, workers)
    topology = generator.timings.topology.name
    draw = (lambda _: only) if only else partial(generator.draw, seed)
    exploration = Exploration(draw, trials, folder, variant.shown_words(), _say)
    claim_parent_folder(folder)
    _say(f"Exploring {topology} with --fault-seed={seed}, in {folder}")
    try:
        exploration.run(
            arguments.time_limit, keep_going=arguments.keep_going, shrinking=not arguments.no_shrink
        )
    except HarnessError as error:
        exploration.inconclusive.append(str(error))
    verdict = "fail" if exploration.failed else "inconclusive" if exploration.inconclusive else "pass"
    shrunk = [each.smallest for each in exploration.findings if each.smallest.runs]
    if arguments.json:
        summary = {
            "verdict": verdict,
            "seed": seed,
            "schedules": exploration.schedules,
            "failed": len(exploration.failed),
            "inconclusive": exploration.inconclusive,
            "not_tested": gaps,
            "failures": [_as_json(failure) for failure in shrunk or exploration.failed.values()],
            "findings": [_finding_as_json(finding) for finding in exploration.findings],
        }
        print_json(summary)
    else:
        _describe(exploration)
        failed = f", of which {len(exploration.failed)} failed" if exploration.failed else ""
        not_tested = f" Not tested: {', '.join(gaps)}." if gaps else ""
        print(
            f"{verdict}: {exploration.schedules} schedules on {topology}{failed}. "
            f"Broker: {shown(trials.broker)}.{not_tested} Run folders: {folder}"
        )
    return EXIT_CODES[verdict]


def _generator(named: str | None, hazards: bool, variant: Variant) -> tuple[ScheduleGenerator, list[str]]:
    """With the faults that it cannot draw here."""
    runtimes = Runtimes(variant.given.one("--runtime"))
    topology = TOPOLOGIES[named] if named else variant.likeliest_topology
    variant.broker.fit(topology)
    if obstacle := variant.driver.cannot_run(topology) or runtimes.missing(topology):
        raise SetupError(f"--topology: {topology.name} {obstacle}")
    variant.validate([topology])
    for remark in variant.broker.imported.remarks:
        _say(shown(remark))
    uses_fuse = any(kind.needs_fuse for kind in kinds_on(topology))
    if no_fuse := uses_fuse and runtimes.missing(topology, Layout(volume=Volume.BREAKABLE)):
        _say(f"No power loss or disk fault will be drawn. That {no_fuse}")
    keep_alive_is_fixed = KEEP_ALIVE in variant.overrides or not variant.takes(topology, RARE_KEEP_ALIVE)
    # Faults must be long enough, or for a pure pair short enough, for the user's own periods.
    generator = ScheduleGenerator(variant.timings(topology), hazards, not no_fuse, keep_alive_is_fixed)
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


def _finding_as_json(finding: Finding) -> dict[str, object]:
    return _as_json(finding.smallest) | {
        "only": finding.cause.symptom.only or None,
        "faults_in_common": sorted(finding.cause.faults),
        "schedules": [str(each.path) for each in finding.members],
        "report": str(finding.report),
    }


def _describe(exploration: Exploration) -> None:
    for finding in exploration.findings:
        failure = finding.smallest
        print(f"\n{failure.check} failed: {shown(failure.message)}\n{finding}.")
        print(f"This is the smallest. {failure.rate}:")
        for name, value in failure.schedule.settings.items():
            print(f"  with {name}={value}")
        for fault in failure.schedule.faults:
            print(f"  {fault}")
        print(f"Report: {finding.report}\nRun it again: {failure.command(exploration.options)}\n")
    for reason in exploration.inconclusive:
        print(f"inconclusive: {shown(reason)}")
