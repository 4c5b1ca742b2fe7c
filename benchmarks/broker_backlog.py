"""Memory and recovery time with a backlog of 1 KiB messages, at a tenth of the size and at the whole.

    python benchmarks/broker_backlog.py [--messages 1000000] [--rounds 5]

Needs about 1.2 GB of disk for a million. Exits 1 if a figure misses its target.
"""

import argparse
import os
import time
from statistics import median
from typing import NamedTuple

from broker_rig import BODY, SEND, Reference, connect, receive

MOST_MEGABYTES = 500
MOST_SECONDS = 10
_WINDOW = 500


class Figures(NamedTuple):
    megabytes: float
    seconds: float


def fill(broker: Reference, messages: int) -> None:
    with connect(broker.address) as connection:
        for sent in range(0, messages, _WINDOW):
            unconfirmed = min(_WINDOW, messages - sent)
            connection.sendall(SEND * unconfirmed)
            while unconfirmed:
                unconfirmed -= receive(connection).count(0)


def forget_cached_pages(broker: Reference) -> None:
    """A successor on another host has read none of the journal."""
    for segment in broker.folder.glob("data/journal/*"):
        with segment.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def seconds_to_first_delivery(broker: Reference, messages: int) -> float:
    """From the start of the process, which is before it has the lock."""
    began = time.perf_counter()
    broker.start()
    with connect(broker.address) as connection:
        connection.sendall(
            b"SUBSCRIBE\nid:0\ndestination:/queue/bench\nack:client\nactivemq.prefetchSize:1\n\n\0"
        )
        delivered = b""
        while BODY not in delivered:
            delivered += receive(connection)
    elapsed = time.perf_counter() - began
    if f"recovered {messages} messages" not in broker.process.output():
        raise SystemExit(f"the broker did not recover {messages} messages: {broker.process.last_words()}")
    return elapsed


def measure(sizes: list[int], rounds: int) -> list[Figures]:
    brokers = [Reference() for _ in sizes]
    peaks: list[list[float]] = []
    for broker, messages in zip(brokers, sizes, strict=True):
        broker.start()
        fill(broker, messages)
        peaks.append([broker.peak_megabytes()])
    times: list[list[float]] = [[] for _ in sizes]
    for _ in range(rounds):  # interleaved, so that a busy spell on the machine slows every size
        for broker, messages, peak, seconds in zip(brokers, sizes, peaks, times, strict=True):
            broker.process.kill()
            forget_cached_pages(broker)
            seconds.append(seconds_to_first_delivery(broker, messages))
            peak.append(broker.peak_megabytes())
    print("  backlog  MB filling  MB recovering  s to first delivery (median, range)")
    for broker, messages, peak, seconds in zip(brokers, sizes, peaks, times, strict=True):
        broker.close()
        spread = f"{median(seconds):.2f} ({min(seconds):.2f}-{max(seconds):.2f})"
        print(f"{messages:9}  {peak[0]:10.0f}  {max(peak[1:]):13.0f}  {spread:>35}")
    return [Figures(max(peak), median(seconds)) for peak, seconds in zip(peaks, times, strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description="the reference broker's memory and recovery time")
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    tenth, whole = measure([arguments.messages // 10, arguments.messages], arguments.rounds)
    memory_growth, time_growth = whole.megabytes / tenth.megabytes, whole.seconds / tenth.seconds
    print(f"ten times the backlog: {memory_growth:.1f} times the memory, {time_growth:.1f} times the time")
    met = (
        whole.megabytes < MOST_MEGABYTES
        and whole.seconds < MOST_SECONDS
        and max(memory_growth, time_growth) <= 10
    )
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
