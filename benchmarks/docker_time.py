"""What containers cost, and whether runs in them stay quiet on the sound broker and leave nothing behind.

    python -m onemaster.topologies.docker python benchmarks/docker_time.py --topology lease-db --runs 3

The peer is the local runtime, run in turns with Docker so that both meet the same load.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from onemaster.fixtures.running.options import new_run_folder
from onemaster.topologies.brokers.reference.driver import ReferenceDriver
from onemaster.topologies.contracts.layout import Layout
from onemaster.topologies.kinds import TOPOLOGIES
from onemaster.topologies.runtimes.choice import Runtimes
from onemaster.topologies.runtimes.docker.engine.connection import client, why_no_engine
from onemaster.topologies.runtimes.docker.runtime import DockerRuntime

CHECKOUT = Path(__file__).resolve().parent.parent


def held_by_the_engine() -> set[str]:
    """With or without labels, so that something unlabelled is noticed too."""
    engine = client()
    return {
        str(each.name)
        for each in (*engine.containers.list(True), *engine.networks.list(), *engine.volumes.list())
    }


def timed_run(topology: str, runtime: str) -> tuple[float, bool]:
    folder, before = CHECKOUT / new_run_folder(), held_by_the_engine()
    options = [f"--topology={topology}", f"--runtime={runtime}", f"--run-dir={folder}"]
    began = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "suites/", *options], cwd=CHECKOUT, capture_output=True
    )
    seconds, left = time.monotonic() - began, held_by_the_engine() - before
    results = json.loads((folder / "results.json").read_text())
    verdicts = Counter("expected" if each["expected"] else each["verdict"] for each in results["scenarios"])
    print(
        f"{runtime:<6} {seconds:6.1f} s, load {os.getloadavg()[0]:.1f}, exit {done.returncode}, "
        f"{dict(verdicts)}, {len(left)} left behind, {folder.relative_to(CHECKOUT)}",
        flush=True,
    )
    return seconds, not (done.returncode or left)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--topology", default="lease-db", choices=TOPOLOGIES)
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 101), metavar="N")
    arguments = parser.parse_args()
    if no_engine := why_no_engine():
        parser.error(f"this {no_engine}")
    topology = TOPOLOGIES[arguments.topology]
    DockerRuntime().prepare(topology, ReferenceDriver(), Layout(), print)  # image builds are not timed
    runs: dict[str, list[tuple[float, bool]]] = {
        name: [] for name in ("local", "docker") if not Runtimes(name).missing(topology, Layout())
    }
    for _ in range(arguments.runs):
        for runtime, outcomes in runs.items():
            outcomes.append(timed_run(topology.name, runtime))
    medians = {name: statistics.median(seconds for seconds, _ in each) for name, each in runs.items()}
    print("medians:", ", ".join(f"{name} {seconds:.1f} s" for name, seconds in medians.items()))
    if len(medians) == 2:
        print(f"Docker takes {medians['docker'] / medians['local']:.2f} times as long")
    return 0 if all(clean for each in runs.values() for _, clean in each) else 1


if __name__ == "__main__":
    sys.exit(main())
