"""`onemaster replay`: run a saved schedule again."""

import argparse
from pathlib import Path

from onemaster.cli.outcome import EXIT_CODES, print_json, refuse
from onemaster.cli.suite_options import add_suite_options, suite_options
from onemaster.fixtures.running.options import new_run_folder
from onemaster.fixtures.running.outcome import explain
from onemaster.fixtures.running.subruns import Subrun
from onemaster.fixtures.schedules.schedule import read_schedule
from onemaster.reports.wording import printable
from onemaster.topologies.errors import SetupError
from onemaster.topologies.processes import scratch_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("schedule", type=Path, metavar="SCHEDULE")
    add("--repeat", default="1", metavar="N", help="run it N times")
    add("--fault-seed", metavar="N", help="the seed of the traffic's random choices")
    add("--run-dir", type=Path, metavar="DIR", help="the run folder (default: a new one below runs/)")
    add_suite_options(parser)
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    folder = (arguments.run_dir or new_run_folder()).absolute()
    options = [f"--schedules={arguments.schedule}", f"--repeat={arguments.repeat}", *suite_options(arguments)]
    options += [] if arguments.fault_seed is None else [f"--fault-seed={arguments.fault_seed}"]
    try:
        schedule = read_schedule(arguments.schedule)
        results = Subrun(folder, options, log=scratch_folder("replay") / "log").scenarios()
    except SetupError as error:
        return refuse(printable(error))
    failed = [each for each in results if each.verdict == "fail"]
    verdict = (
        "fail" if failed else "pass" if {each.verdict for each in results} == {"pass"} else "inconclusive"
    )
    if arguments.json:
        checks = list(dict.fromkeys(check for each in failed for check in each.failed_checks))
        counts = {"runs": len(results), "reproduced": len(failed)}
        print_json({"verdict": verdict, **counts, "checks": checks, "run_folder": str(folder)})
        return EXIT_CODES[verdict]
    print(*schedule.faults, sep="\n")
    for result in (failed or [each for each in results if each.verdict != "pass"])[:1]:
        print(f"\n{explain(result, folder)}\n")
    print(f"{verdict}: {len(failed)} of {len(results)} runs failed. Run folder: {folder}")
    return EXIT_CODES[verdict]
