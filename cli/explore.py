"""`onemaster explore`: search for failures with random schedules of faults, and shrink them."""

import argparse
import math
import secrets
import shlex
import sys
from pathlib import Path

from onemaster.cli.outcome import EXIT_CODES, print_json, refuse
from onemaster.cli.suite_options import add_suite_options, chosen_broker, suite_options
from onemaster.core.errors import HarnessError, SetupError
from onemaster.fixtures.batches.exploring import Exploration, Failure
from onemaster.fixtures.batches.subruns import claim_parent_folder
from onemaster.fixtures.batches.trials import Trials
from onemaster.fixtures.running.options import MAX_SEED, new_run_folder, parse_runtime, parse_scale
from onemaster.fixtures.schedules.drawing import ScheduleGenerator
from onemaster.reports.history.masking import mask, shown
from onemaster.topologies.contracts.runtime import Layout, Volume
from onemaster.topologies.contracts.topology import KEEP_ALIVE, LEASE_DB, TOPOLOGIES, Store
from onemaster.topologies.runtimes.choice import Runtimes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--topology", type=str.lower, choices=list(TOPOLOGIES), help=f"default: {LEASE_DB.name}")
    add("--time-limit", type=float, default=300, metavar="SECONDS", help="for the search (default: 300)")
    add("--fault-seed", type=int, metavar="N", help="fixes the schedules (default: a new one)")
    add("--hazards", action="store_true", help="also draw what the topology is known not to survive")
    add("--keep-going", action="store_true", help="after a failure, look for other checks that fail")
    add("--no-shrink", action="store_true", help="save every schedule that fails as it was drawn")
    add("--run-dir", type=Path, metavar="DIR", help="a new or empty folder (default: below runs/)")
    add_suite_options(parser)
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    seed = secrets.randbelow(10**6) if arguments.fault_seed is None else arguments.fault_seed
    if not 0 < arguments.time_limit < math.inf:
        return refuse(f"--time-limit: {arguments.time_limit:g} is not a number of seconds above 0")
    if not 0 <= seed <= MAX_SEED // 2:
        return refuse(f"--fault-seed: {seed} is not a whole number from 0 to {MAX_SEED // 2}")
    folder = arguments.run_dir or new_run_folder()
    trials = Trials(folder, suite_options(arguments), seed)
    try:
        generator, gaps = _generator(arguments)
        topology = generator.timings.topology.name
        exploration = Exploration(generator, trials, folder, seed, _say)
        claim_parent_folder(folder)
        _say(f"Exploring {topology} with --fault-seed={seed}, in {folder}")
        exploration.run(
            arguments.time_limit, keep_going=arguments.keep_going, shrinking=not arguments.no_shrink
        )
    except SetupError as error:
        return refuse(error)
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
        _describe(exploration, suite_options(arguments))
        failed = f", of which {exploration.failed} failed" if exploration.failed else ""
        not_tested = f" Not tested: {', '.join(gaps)}." if gaps else ""
        print(
            f"{verdict}: {exploration.schedules} schedules on {topology}{failed}. "
            f"Broker: {shown(trials.broker)}.{not_tested} Run folders: {folder}"
        )
    return EXIT_CODES[verdict]


def _generator(arguments: argparse.Namespace) -> tuple[ScheduleGenerator, list[str]]:
    """With the faults that it cannot draw here."""
    broker, runtime = chosen_broker(arguments), Runtimes(parse_runtime(arguments.runtime))
    topology = TOPOLOGIES[arguments.topology] if arguments.topology else (*broker.topologies, LEASE_DB)[0]
    broker.fit(topology)
    driver = broker.open()
    if obstacle := driver.cannot_run(topology) or runtime.missing(topology, Layout()):
        raise SetupError(f"--topology: {topology.name} {obstacle}")
    driver.validate([topology])
    for remark in broker.remarks:
        _say(shown(remark))
    breakable = Layout(volume=Volume.BREAKABLE)
    no_fuse = runtime.missing(topology, breakable) if topology.store is Store.SHARED_FOLDER else None
    if no_fuse:
        _say(f"No power loss or disk fault will be drawn. That {no_fuse}")
    # Faults must be long enough, or for a pure pair short enough, for the user's own periods.
    overrides, scale = broker.overrides, parse_scale(arguments.time_scale or "1")
    try:
        driver.validate_settings(topology, overrides, scale)
    except SetupError as error:
        raise SetupError(f"--broker-set: {error}") from error
    timings = driver.timings(topology, {**driver.default_settings(topology, scale), **overrides}, scale)
    generator = ScheduleGenerator(
        timings, hazards=arguments.hazards, fuse=not no_fuse, keep_alive_is_given=KEEP_ALIVE in overrides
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
        print(
            f"Run it again: {shlex.join(['onemaster', 'replay', str(failure.path), *map(mask, options)])}\n"
        )
    for reason in exploration.inconclusive:
        print(f"inconclusive: {shown(reason)}")
