"""How long the suite takes, and whether it stays quiet on the sound broker when run again and again.

    python benchmarks/suite_time.py --topology lease-db --runs 10 --busy-runs 3

The peer is the same scenarios' own seconds added up: what the run would take with no overlap between them.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from onemaster.fixtures.running.options import new_run_folder
from onemaster.topologies.system.processes import Process, scratch_folder

CHECKOUT = Path(__file__).resolve().parent.parent


@contextmanager
def busy_cores(wanted: bool) -> Iterator[None]:
    log = scratch_folder("spinners") / "log"
    cores = len(os.sched_getaffinity(0)) if wanted else 0
    spinners = [Process([sys.executable, "-c", "while True: pass"], log) for _ in range(cores)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()


def run_once(topology: str, busy: bool) -> tuple[float, bool]:
    folder = CHECKOUT / new_run_folder()
    command = [sys.executable, "-m", "pytest", "suites/", f"--topology={topology}", f"--run-dir={folder}"]
    with busy_cores(busy):
        began = time.monotonic()
        code = subprocess.run(command, cwd=CHECKOUT, stdout=subprocess.DEVNULL).returncode
        seconds = time.monotonic() - began
    scenarios = json.loads((folder / "results.json").read_text())["scenarios"]
    verdicts = Counter("expected" if each["expected"] else each["verdict"] for each in scenarios)
    share = seconds / sum(each["seconds"] for each in scenarios)
    print(
        f"{'busy' if busy else 'quiet':<5} {seconds:6.1f} s, {share:.2f} of the scenarios' sum, "
        f"exit {code}, {dict(verdicts)}, {folder.relative_to(CHECKOUT)}",
        flush=True,
    )
    return seconds, code == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--topology", default="lease-db")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument(
        "--busy-runs", type=int, default=0, help="how many of them, with a spinner on each core"
    )
    arguments = parser.parse_args()
    quiet = arguments.runs - arguments.busy_runs
    outcomes = [run_once(arguments.topology, busy=number >= quiet) for number in range(arguments.runs)]
    if quiet > 0:
        print(
            f"median of the quiet runs: {statistics.median(seconds for seconds, _ in outcomes[:quiet]):.1f} s"
        )
    return 0 if all(green for _, green in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
