"""Histories for the audit's tests: random ones, and small ones spelled out."""

import json
import subprocess
import sys

from onemaster.reports.history.events import Event

EPOCH = 1_790_000_000_000_000
SECOND = 1_000_000
SOUND = "send send_ok deliver ack ack_ok"
SAME_MOMENT = [
    *(str(EPOCH * 1000 // 10**zeros) for zeros in (0, 3, 6, 9)),
    "1790000000.0",
    "1.790000000E9",
    "2026-09-21T14:13:20Z",
    "2026-09-21T16:13:20.000000000+02:00",
    "2026-09-21T16:13:20+02:00[Europe/Paris]",
    "2026-09-21T19:43:20+0530",
    "2026-09-21 14:13:20.000+00",
    "2026-09-21 16:13:20.000 +0200 CEST",
    "2026-09-21 14:13:20 UTC",
    "2026/09/21 14:13:20,000",
    "20260921T141320",
    "2026-W39-1T14:13:20",
    "21.09.2026 14:13:20",
    "21 Sep 2026 14:13:20",
    "21-Sep-2026 14:13:20.000",
    "21/Sep/2026:07:13:20 -0700",
    "Mon, 21 Sep 2026 14:13:20 GMT",
    "Sep 21, 2026 2:13:20 PM",
    "Sep 21, 2026 @ 14:13:20.000",
]


def story(id, words=SOUND, at=0.0, dest="/queue/q", **fields):
    begins = EPOCH + round(at * SECOND)
    return [Event.of(begins + n, word, id=id, dest=dest, **fields) for n, word in enumerate(words.split())]


def as_json_lines(events):
    return "".join(json.dumps(event.as_line(), ensure_ascii=False) + "\n" for event in events)


def write_history(path, events):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(as_json_lines(events))
    return path


def onemaster(*words, **options):
    command = [sys.executable, "-m", "onemaster", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False, **options)


def random_histories(chance, count, *, acks=True, plain_topics=False):
    """Many histories in one log, each under its own scope. Some scopes begin with others."""
    events = [event for number in range(count) for event in _history(chance, f"run-{number}", plain_topics)]
    events = [event for event in events if acks or event.event not in ("ack", "ack_ok")]
    chance.shuffle(events)
    return events


def _history(chance, scope, plain_topics):
    def moment():
        return EPOCH + chance.randrange(20) * SECOND // 2  # few values, so that ties happen

    if chance.random() < 0.7:
        yield Event.of(EPOCH, "start", format=1, scope=scope, acks=chance.choice(["client", None]))
    if chance.random() < 0.8:
        yield Event.of(moment(), "end", scope=scope, drained=chance.random() < 0.7)
    yield Event.of(moment(), "fault", node="a")
    topics = [f"/topic/{scope}.news", f"{scope}.feed"]
    for _ in range(chance.randrange(7)):
        name = chance.choice(["subscribe_ok", "subscribe_ok", "subscribe_ok", "unsubscribe"])
        yield Event.of(moment(), name, dest=chance.choice(topics), sub=chance.choice("xyz"))
    for id in ("7", "007", "7.1", "7.10", "é'\"${x}\\", *map(str, range(10, 25))):
        dest = chance.choice([f"/queue/{scope}.a", f"/queue/{scope}.b", *topics])
        readers = chance.sample(["x", "y", "z"], chance.randrange(3)) if dest in topics else [None]
        if dest in topics and plain_topics and chance.random() < 0.5:
            readers = [*readers, None]
        elif dest in topics and chance.random() < 0.1:
            yield Event.of(moment(), "deliver", id=id, dest=dest, dlq=True)
        sound = chance.random() < 0.3
        for name, weights in (("send", (1, 6, 2)), ("send_ok", (3, 9, 1)), ("send_fail", (6, 1, 0))):
            for _ in range(name != "send_fail" if sound else chance.choices(range(3), weights)[0]):
                yield Event.of(moment(), name, id=id, dest=dest, node=chance.choice(["a", "b", None]))
        for sub in readers:
            for name in ("deliver", "ack", "ack_ok", "ack_fail"):
                weights = (8, 1, 0) if name == "ack_fail" else (5, 3, 1)
                for _ in range(name != "ack_fail" if sound else chance.choices(range(3), weights)[0]):
                    flags = {flag: True for flag in ("dlq", "cold") if not sound and chance.random() < 0.1}
                    yield Event.of(
                        moment(), name, id=id, dest=dest, sub=sub, node=chance.choice("ab"), **flags
                    )
