"""`onemaster replay`: run a saved schedule again."""

import argparse
from pathlib import Path

from onemaster.cli.outcome import EXIT_CODES, print_json, refuse
from onemaster.cli.suite_options import add_suite_options, suite_options
from onemaster.core.errors import SetupError
from onemaster.fixtures.batches.subruns import Subrun
from onemaster.fixtures.running.options import new_run_folder
from onemaster.fixtures.running.outcome import explain
from onemaster.fixtures.schedules.schedule import read_schedule
from onemaster.reports.history.wording import printable
from onemaster.reports.render.overview import tested_broker
from onemaster.topologies.system.processes import scratch_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("schedule", type=Path, metavar="SCHEDULE")
    add("--repeat", default="1", metavar="N", help="run it N times")
    add("--fault-seed", metavar="N", help="the seed of the traffic's random choices")
    add("--run-dir", type=Path, metavar="DIR", help="the run folder (default: a new one below runs/)")
    add("--allow-skipped-faults", action="store_true", help="let it pass with only some of its faults")
    add_suite_options(parser)
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    folder = (arguments.run_dir or new_run_folder()).absolute()
    options = [f"--schedules={arguments.schedule}", f"--repeat={arguments.repeat}", *suite_options(arguments)]
    options += [] if arguments.fault_seed is None else [f"--fault-seed={arguments.fault_seed}"]
    options += ["--allow-skipped-faults"] if arguments.allow_skipped_faults else []
    try:
        schedule = read_schedule(arguments.schedule)
        stored = Subrun(folder, options, log=scratch_folder("replay") / "log").results()
    except SetupError as error:
        return refuse(printable(error))
    results, whole = (stored.scenarios, stored.whole) if stored else ([], False)
    failed = [each for each in results if each.verdict == "fail"]
    passed = whole and {each.verdict for each in results} == {"pass"}
    verdict = "fail" if failed else "pass" if passed else "inconclusive"
    reasons = list(dict.fromkeys(each.reason for each in results if each.reason and each.verdict != "pass"))
    reasons += [] if whole else ["the run did not finish"]
    if arguments.json:
        checks = list(dict.fromkeys(check for each in failed for check in each.failed_checks))
        counts = {"runs": len(results), "reproduced": len(failed)}
        print_json(
            {"verdict": verdict, **counts, "checks": checks, "reasons": reasons, "run_folder": str(folder)}
        )
        return EXIT_CODES[verdict]
    print(*schedule.faults, sep="\n")
    for result in (failed or [each for each in results if each.verdict != "pass"])[:1]:
        print(f"\n{explain(result, folder)}\n")
    ending = "" if whole else ", and the run did not finish"
    broker = f" Broker: {printable(tested_broker(stored))}." if stored else ""
    print(f"{verdict}: {len(failed)} of {len(results)} runs failed{ending}.{broker} Run folder: {folder}")
    return EXIT_CODES[verdict]
