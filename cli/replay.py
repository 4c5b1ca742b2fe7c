"""`onemaster replay`: run a saved schedule again."""

import argparse
from pathlib import Path

from onemaster.cli.arguments import add_flags
from onemaster.cli.outcome import EXIT_CODES, print_json
from onemaster.fixtures.batches.subruns import Subrun
from onemaster.fixtures.catalog.variant import variant_flags
from onemaster.fixtures.running.flags import flags
from onemaster.fixtures.running.options import new_run_folder
from onemaster.fixtures.running.outcome import explain
from onemaster.fixtures.schedules.schedule import read_schedule
from onemaster.reports.history.wording import printable
from onemaster.reports.render.overview import tested_broker
from onemaster.topologies.system.processes import scratch_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("schedule", type=Path, metavar="SCHEDULE")
    add_flags(
        parser, [*flags("--repeat", "--fault-seed", "--run-dir", "--allow-skipped-faults"), *variant_flags()]
    )
    add("--json", action="store_true", help="print the result as JSON")


def run(arguments: argparse.Namespace) -> int:
    folder = Path(arguments.given.pop("--run-dir", [new_run_folder()])[0]).absolute()
    schedule, options = read_schedule(arguments.schedule), [f"--schedules={arguments.schedule}"]
    stored = Subrun(folder, options + arguments.given.words(), log=scratch_folder("replay") / "log").results()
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
