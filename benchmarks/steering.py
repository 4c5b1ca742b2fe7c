"""Whether `explore --steer` finds planted bugs sooner than the random search does.

    python benchmarks/steering.py --seeds 2 --time-limit 60 [MUTANT...]

Each mutant is sought by both, side by side with one seed, so that they share the machine's moods.
A search that finds nothing counts as its time limit.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path

from onemaster.fixtures.running.options import new_run_folder

# Those that need a particular fault. Any failover shows most of the others, in the first batch.
TOPOLOGY_OF = {
    "unfenced-lease": "lease-db",
    "lease-on-local-clock": "lease-db",
    "deadline-on-wall-clock": "lease-db",
    "unfenced-row-lock": "db-lock",
    "no-fsync": "shared-file",
    "keeps-a-torn-tail": "shared-file",
    "never-syncs-a-folder": "shared-file",
    "unreadable-means-consumed": "shared-file",
    "trusts-a-short-write": "shared-file",
    "never-rechecks-lock-file": "shared-file",
    "schedules-on-wall-clock": "shared-file",
}


def search(mutant: str, seed: int, limit: float, folder: Path, *options: str) -> "subprocess.Popen[bytes]":
    words = [f"--mutant={mutant}", f"--topology={TOPOLOGY_OF[mutant]}", f"--fault-seed={seed}"]
    words += [f"--time-limit={limit}", f"--run-dir={folder}", "-n3", "--no-shrink", "--json", *options]
    command = [sys.executable, "-m", "onemaster", "explore", *words]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)


def seconds_to_find(running: "subprocess.Popen[bytes]", limit: float) -> float:
    failures = json.loads(running.communicate()[0])["failures"]
    return float(min([limit, *(each["found_after_seconds"] for each in failures)]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mutants", nargs="*", metavar="MUTANT", default=list(TOPOLOGY_OF))
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--time-limit", type=float, default=60)
    arguments = parser.parse_args()
    limit, folder, pairs = arguments.time_limit, Path(new_run_folder()), []
    for seed in range(1, arguments.seeds + 1):
        for mutant in arguments.mutants:
            both = [
                search(mutant, seed, limit, folder / f"{mutant}-{seed}-{name}", *options)
                for name, options in (("random", []), ("steered", ["--steer"]))
            ]
            random, steered = (seconds_to_find(each, limit) for each in both)
            pairs.append((random, steered))
            print(f"{mutant:<28} seed {seed}: random {random:5.1f} s, steered {steered:5.1f} s", flush=True)
    for name, times in zip(("random", "steered"), zip(*pairs, strict=True), strict=True):
        print(f"{name}: found {sum(each < limit for each in times)} of {len(times)}, in {sum(times):.0f} s")
    print(f"steered / random: {statistics.geometric_mean(steered / random for random, steered in pairs):.2f}")


if __name__ == "__main__":
    main()
