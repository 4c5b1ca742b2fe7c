"""Writes large logs with planted anomalies, as those of two producer and two consumer hosts."""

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
GROUPS = ("billing", "shipping")
ISO = "strftime(make_timestamp(ts), '%Y-%m-%dT%H:%M:%S.%fZ')"
PATTERN = r"^(?<ts>\S+) .* : (?<event>\w+) order (?<id>\S+) on (?<dest>\S+) via (?<node>\S+)"
# For each input: its files' suffix, its columns, how DuckDB writes them, and its source's settings.
INPUTS = {
    "flat": ("jsonl", "* EXCLUDE sub", "json", ""),
    "iso": ("jsonl", f"* EXCLUDE sub REPLACE ({ISO} AS ts)", "json", ""),
    "csv": ("csv", f"* EXCLUDE sub REPLACE ({ISO} AS ts)", "csv", ""),
    "nested": (
        "json",
        f"""{ISO} AS "@timestamp", {{action: event}} AS event, {{order_id: id, queue: dest}} AS labels,
        {{address: node}} AS server, {{name: client}} AS service""",
        "json",
        'fields = { ts = "@timestamp", event = "event.action", id = "labels.order_id", '
        'dest = "labels.queue", node = "server.address" }',
    ),
    "text": (
        "log",
        f"""{ISO} || '  INFO 1 --- [' || client || '] c.example.Orders : ' || event || ' order ' || id
        || ' on ' || dest || ' via ' || node""",
        "csv, HEADER false",
        f"[[source.line]]\npattern = '{PATTERN}'",
    ),
    "topics": ("jsonl", f"* REPLACE ({ISO} AS ts, replace(dest, 'queue', 'topic') AS dest)", "json", ""),
}


def write_logs(folder: Path, shape: str, events: int, hot: int = 0) -> tuple[int, dict[str, int]]:
    """Write about this many events and their sources.toml. Return the true totals.

    `hot` more deliveries of one id go into a history of their own.
    """
    stories = [(name, words) for name, (count, words) in PLANTED.items() for _ in range(count)]
    stories += [("ok", USUAL)] * (PERIOD - len(stories))
    groups = GROUPS if shape == "topics" else ("",)
    steps = [
        (slot * 7919 % PERIOD, step, event, sub)  # a prime stride scatters the anomalies
        for slot, (_, words) in enumerate(stories)
        for step, event in enumerate(words.split())
        for sub in (("",) if event in SEND_EVENTS else groups)
    ]
    periods = -(-events // len(steps))
    suffix, *_, settings = INPUTS[shape]
    (folder / "logs").mkdir(parents=True)
    for host in range(HOSTS):
        for role in ("producer", "consumer"):
            own = [s for s in steps if s[0] % HOSTS == host and (s[2] in SEND_EVENTS) == (role == "producer")]
            _write_host(folder / f"logs/{role}-{host}.{suffix}", shape, sorted(own), periods)
    (folder / "sources.toml").write_text(f'format = 1\n[[source]]\nfiles = "logs/*"\n{settings}\n')
    if hot:
        with (folder / "logs/hot.jsonl").open("w") as log:
            for n, event in enumerate(["send_ok", *["deliver"] * hot, "ack_ok"]):
                log.write(f'{{"ts":{EPOCH + n},"event":"{event}","id":"hot","dest":"/queue/orders-0"}}\n')
    counts = Counter({name: n * periods * len(groups) for name, n in Counter(n for n, _ in stories).items()})
    counts["redelivered"] += bool(hot)
    return periods * len(steps) + hot + 2 * bool(hot), dict(counts)


def _write_host(path: Path, shape: str, steps: list[tuple[int, int, str, str]], periods: int) -> None:
    """A message a millisecond over eight destinations, with three changes of master."""
    slots, positions, names, subs = map(list, zip(*steps, strict=True))
    _, columns, options, _ = INPUTS[shape]
    events = f"""
        SELECT {EPOCH} + n * 1000 + step * 100 AS ts, event, 'p' || n % {HOSTS} || '-' || n AS id,
               '/queue/orders-' || n % 8 AS dest, 'broker-' || 1 + n * 4 // {periods * PERIOD} % 2 AS node,
               '{path.stem}' AS client, nullif(sub, '') AS sub
        FROM (SELECT range * {PERIOD} + unnest({slots}) AS n, unnest({positions}) AS step,
                     unnest({names}) AS event, unnest({subs}) AS sub FROM range({periods}))
    """
    duckdb.execute("SET enable_progress_bar = false")
    duckdb.execute(f"COPY (SELECT {columns} FROM ({events})) TO ? (FORMAT {options})", [str(path)])
