"""Times `onemaster audit` against Spark's floor and DuckDB, and checks its counts. See docs/audit.md."""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from audit_data import write_history

from onemaster.topologies.system.java import ensure_java

CONTENDERS = ("floor", "tuned-floor", "audit", "duckdb")
MEMORY = "4g"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--hot", type=int, default=0, help="deliver one more message this many times")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=CONTENDERS, action="append")
    arguments = parser.parse_args()
    os.environ |= {"JAVA_HOME": str(ensure_java()), "SPARK_LOCAL_IP": "127.0.0.1"}
    timings: dict[str, list[tuple[float, float]]] = {name: [] for name in arguments.only or CONTENDERS}
    with tempfile.TemporaryDirectory(prefix="onemaster-benchmark-") as folder:
        events, counts = write_history(Path(folder), arguments.events, arguments.hot)
        print(f"{events:,} events in {sum(f.stat().st_size for f in Path(folder).iterdir()) / 1e9:.1f} GB")
        for _ in range(arguments.repeats):  # interleaved, so that a busy spell falls on all of them
            for name, runs in timings.items():
                answer, wall, cpu = _time(_command(name, folder))
                if answer["events"] != events or answer.get("counts", counts) != counts:
                    sys.exit(
                        f"{name} is wrong: {answer['events']}, {answer.get('counts')}; planted: {counts}"
                    )
                runs.append((wall, cpu))
                print(f"{name:12} {wall:7.1f} s wall {cpu:7.1f} s CPU", flush=True)
    _report(timings)


def _command(name: str, folder: str) -> list[str]:
    if name == "audit":
        return [
            sys.executable,
            "-m",
            "onemaster",
            "audit",
            folder,
            "--json",
            f"--conf=spark.driver.memory={MEMORY}",
        ]
    return [sys.executable, str(Path(__file__).with_name("audit_baselines.py")), name, folder, MEMORY]


def _time(command: list[str]) -> tuple[dict[str, object], float, float]:
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    wall, after = time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    if not finished.stdout:
        sys.exit(f"{' '.join(command)} failed:\n{finished.stderr[-2000:]}")
    return (
        json.loads(finished.stdout),
        wall,
        after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime,
    )


def _report(timings: dict[str, list[tuple[float, float]]]) -> None:
    print("\nMedians, and the median of each round's ratio to the floor. All counts were exact.")
    for name, runs in timings.items():
        wall, cpu = (statistics.median(column) for column in zip(*runs, strict=True))
        line = f"{name:12} {wall:7.1f} s wall {cpu:7.1f} s CPU"
        if floor := timings.get("floor"):
            ratios = [
                statistics.median(r[i] / f[i] for r, f in zip(runs, floor, strict=True)) for i in (0, 1)
            ]
            line += f"   {ratios[0]:.2f} x wall  {ratios[1]:.2f} x CPU"
        print(line)


if __name__ == "__main__":
    main()
