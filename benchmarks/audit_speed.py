"""Times `onemaster audit` beside Spark's floor on each input, and checks its counts. See docs/audit.md."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from audit_data import INPUTS, write_logs

from onemaster.topologies.system.java import ensure_java

MEMORY = "4g"


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: float
    """The most that all of its processes held at once, in GB."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000_000)
    parser.add_argument("--input", choices=INPUTS, action="append")
    parser.add_argument("--hot", type=int, default=0, help="deliver one more flat message this many times")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-floor", action="store_true")
    arguments = parser.parse_args()
    os.environ |= {"JAVA_HOME": str(ensure_java()), "SPARK_LOCAL_IP": "127.0.0.1"}
    for shape in arguments.input or INPUTS:
        with tempfile.TemporaryDirectory(prefix="onemaster-benchmark-") as folder:
            _compare(shape, Path(folder), arguments)


def _compare(shape: str, folder: Path, arguments: argparse.Namespace) -> None:
    events, counts = write_logs(folder, shape, arguments.events, arguments.hot)
    size = sum(file.stat().st_size for file in (folder / "logs").iterdir())
    print(f"{shape}: {events:,} events in {size / 1e9:.1f} GB")
    commands = {
        "floor": [Path(__file__).with_name("audit_floor.py"), shape, folder / "logs", MEMORY],
        "audit": ["-m", "onemaster", "audit", "--sources", folder / "sources.toml", "--drained", "--json"],
    }
    costs: dict[str, list[Cost]] = {name: [] for name in list(commands)[arguments.no_floor :]}
    for _ in range(arguments.repeats):  # interleaved, so that a busy spell falls on both
        for name, runs in costs.items():
            answer, cost = _measure([sys.executable, *commands[name]])
            if answer["events"] != events or answer.get("counts", counts) != counts:
                sys.exit(f"{name} is wrong: {answer['events']}, {answer.get('counts')}; planted: {counts}")
            runs.append(cost)
            figures = f"{cost.wall:7.1f} s wall {cost.cpu:7.1f} s CPU {cost.memory:5.1f} GB"
            print(f"  {name} {figures}, at a load of {os.getloadavg()[0]:.1f}", flush=True)
    if not arguments.no_floor:
        rounds = list(zip(costs["audit"], costs["floor"], strict=True))
        wall, cpu = (statistics.median(audit[at] / floor[at] for audit, floor in rounds) for at in (0, 1))
        print(f"  exact; the median round took {wall:.2f} x the floor's wall time and {cpu:.2f} x its CPU")


def _measure(command: list[Any]) -> tuple[dict[str, Any], Cost]:
    """Spark's Python workers are waited for by nobody, so their CPU time is read while they live."""
    began, cpu, memory = time.monotonic(), dict[int, float](), 0.0
    with tempfile.TemporaryFile("w+") as out, subprocess.Popen(command, stdout=out) as process:
        while process.poll() is None:
            living = list(_family(process.pid))
            cpu |= {pid: seconds for pid, seconds, _ in living}
            memory = max(memory, sum(resident for _, _, resident in living))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
        cost = Cost(time.monotonic() - began, sum(cpu.values()), memory / 1e9)
        out.seek(0)
        return json.load(out), cost


def _family(pid: int) -> Iterator[tuple[int, float, int]]:
    with suppress(OSError):
        status = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()
        ticks, pages = int(status[11]) + int(status[12]), int(status[21])
        yield pid, ticks / os.sysconf("SC_CLK_TCK"), pages * os.sysconf("SC_PAGE_SIZE")
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                for child in (thread / "children").read_text().split():
                    yield from _family(int(child))


if __name__ == "__main__":
    main()
