"""Writes a large history with planted anomalies, as the logs of two producer and two consumer hosts."""

from collections import Counter
from pathlib import Path

import duckdb

EPOCH = 1_790_000_000_000_000
HOSTS = 2
PERIOD = 10_000
SEND_EVENTS = ("send", "send_ok", "send_fail")
USUAL = "send send_ok deliver ack ack_ok"
# In every PERIOD messages: how many of this class, and the events of each.
PLANTED = {
    "lost": (5, "send send_ok"),
    "duplicated": (3, "send send_ok deliver ack ack_ok deliver ack ack_ok"),
    "phantom": (1, "deliver ack ack_ok"),
    "abandoned": (2, "send send_ok deliver"),
    "redelivered": (20, "send send_ok deliver deliver ack ack_ok"),
    "resent": (4, "send send send_ok deliver ack ack_ok deliver ack ack_ok"),
    "recovered": (3, "send deliver ack ack_ok"),
    "in_doubt": (4, "send"),
    "rejected": (2, "send send_fail"),
}


def write_history(folder: Path, events: int, hot: int = 0) -> tuple[int, dict[str, int]]:
    """Write about this many events, and `hot` more deliveries of one id. Return the true totals."""
    stories = [(name, words) for name, (count, words) in PLANTED.items() for _ in range(count)]
    stories += [("ok", USUAL)] * (PERIOD - len(stories))
    steps = [
        (slot * 7919 % PERIOD, step, event)  # a prime stride scatters the anomalies
        for slot, (_, words) in enumerate(stories)
        for step, event in enumerate(words.split())
    ]
    periods = -(-events // len(steps))
    folder.mkdir(parents=True, exist_ok=True)
    for host in range(HOSTS):
        for role in ("producer", "consumer"):
            own = [s for s in steps if s[0] % HOSTS == host and (s[2] in SEND_EVENTS) == (role == "producer")]
            _write_host(folder / f"{role}-{host}.jsonl", sorted(own), periods)
    with (folder / "run.jsonl").open("w") as run:
        run.write(f'{{"ts":{EPOCH},"event":"start","format":1}}\n')
        hot_story = ["send_ok", *["deliver"] * hot, "ack_ok"] if hot else []
        for n, event in enumerate(hot_story):
            run.write(f'{{"ts":{EPOCH + n},"event":"{event}","id":"hot","dest":"/queue/orders-0"}}\n')
        run.write(f'{{"ts":{EPOCH + periods * PERIOD * 1000},"event":"end","drained":true}}\n')
    counts = Counter({name: count * periods for name, count in Counter(n for n, _ in stories).items()})
    counts["redelivered"] += bool(hot)
    return periods * len(steps) + len(hot_story) + 2, dict(counts)


def _write_host(path: Path, steps: list[tuple[int, int, str]], periods: int) -> None:
    """A message a millisecond over eight queues, with three changes of master."""
    slots, positions, names = zip(*steps, strict=True)
    query = f"""
        SELECT {EPOCH} + n * 1000 + step * 100 AS ts, event, 'p' || n % {HOSTS} || '-' || n AS id,
               '/queue/orders-' || n % 8 AS dest, 'broker-' || 1 + n * 4 // {periods * PERIOD} % 2 AS node,
               '{path.stem}' AS client
        FROM (SELECT range * {PERIOD} + unnest({list(slots)}) AS n, unnest({list(positions)}) AS step,
                     unnest({list(names)}) AS event FROM range({periods}))
    """
    duckdb.execute(f"COPY ({query}) TO ? (FORMAT json)", [str(path)])
