"""Times `onemaster report` on one history of a million events, beside merely parsing that history's JSON."""

import argparse
import json
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onemaster.fixtures.running.outcome import settle
from onemaster.reports.history.events import Event
from onemaster.reports.verdicts.judge import judge
from onemaster.reports.verdicts.results import HISTORY_FILE, RunResults, ScenarioResult

MOST_SECONDS = 20
MOST_BYTES = 5_000_000
ORIGIN = 1_790_000_000_000_000
TERMS = 20
NODES = ("broker-1", "broker-2")
PARSE_ONLY = "import json, sys\nfor line in open(sys.argv[1]): json.loads(line)"


def history(events: int) -> Iterator[dict[str, Any]]:
    """A message a millisecond, and twenty failovers. Around each, two masters lose and repeat messages."""
    messages = events // 5
    term = messages // TERMS
    yield {"ts": ORIGIN, "event": "start", "format": 1, "scenario": "test_long", "acks": "client"}
    yield from ({"ts": ORIGIN, "event": "node_start", "node": node} for node in NODES)
    for number in range(messages):
        ts, (epoch, age) = ORIGIN + 1000 * (number + 1), divmod(number, term)
        master, other = NODES[epoch % 2], NODES[1 - epoch % 2]
        if age in (term - 100, 20):
            name, node = ("heal", other) if age == 20 else ("fault", master)
            yield {"ts": ts, "event": name, "fault": "pause", "node": node, "began": ts}
        if age % 250 == 0:
            yield from (
                {"ts": ts, "event": "role", "node": n, "slave": n != master, "began": ts} for n in NODES
            )
        stale = epoch > 0 and 20 <= age < 120 and age % 2 == 0
        node, conn = (other, epoch - 1) if stale else (master, epoch)
        fields = {
            "id": f"producer-{number}",
            "dest": "/queue/orders",
            "node": node,
            "client": "c",
            "conn": conn,
        }
        reads = ["deliver", "ack", "ack_ok"] * (0 if stale else 2 if epoch and age < 120 else 1)
        for step, name in enumerate(["send", "send_ok", *reads]):
            began = {"began": ts + 100 * (step - 1)} if name.endswith("_ok") else {}
            yield {"ts": ts + 100 * step, "event": name, **fields, **began}
    yield {"ts": ORIGIN + 1000 * (messages + 2), "event": "end", "drained": True}


def store_run(folder: Path, events: int) -> None:
    with (folder / HISTORY_FILE).open("w") as file:
        file.writelines(json.dumps(line, separators=(",", ":")) + "\n" for line in history(events))
    result = ScenarioResult("test_long", "LEASE-2", "lease-db", "fail", history=HISTORY_FILE, origin=ORIGIN)
    settle(result, judge(Event.of(**line) for line in history(events)), [])
    RunResults("reference", "local", 0, finished=True, scenarios=[result]).write(folder)


def timed(code: int, *words: str) -> tuple[float, float]:
    """Elapsed seconds and CPU seconds."""
    began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True)
    if done.returncode != code:
        sys.exit(done.stdout + done.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.monotonic() - began, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        store_run(folder, arguments.events)
        reports, parses = [], []
        for _ in range(arguments.runs):
            reports.append(timed(1, "-m", "onemaster", "report", name))
            parses.append(timed(0, "-c", PARSE_ONLY, str(folder / HISTORY_FILE)))
        page = (folder / "report.html").read_bytes()
        stored = (folder / HISTORY_FILE).read_bytes()
    lines = stored.count(b"\n")
    if f"All {lines:,} events".encode() not in page or b"two masters for" not in page:
        sys.exit("the page does not show the whole history")
    elapsed, cpu = map(statistics.median, zip(*reports, strict=True))
    ratio = cpu / statistics.median(cpu for _, cpu in parses)
    print(f"history: {lines:,} events, {len(stored) / 1e6:.0f} MB")
    print(f"report:  {elapsed:.1f} s (target {MOST_SECONDS})")
    print(f"CPU:     {cpu:.1f} s, {ratio:.2f} times json.loads alone")
    print(f"page:    {len(page) / 1e6:.2f} MB (target {MOST_BYTES / 1e6:g})")
    return 0 if elapsed < MOST_SECONDS and len(page) < MOST_BYTES else 1


if __name__ == "__main__":
    sys.exit(main())
