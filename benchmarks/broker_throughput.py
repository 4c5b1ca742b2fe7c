"""Confirmed 1 KiB persistent sends a second: the reference broker's journal beside ActiveMQ's KahaDB.

    python benchmarks/broker_throughput.py [--rounds 5] [--seconds 2]

Exits 1 if a ratio misses its target.
"""

import argparse
from statistics import median

from broker_rig import ActiveMq, Reference, confirmed_per_second

TARGETS = {1: 1.0, 32: 3.0}  # connections -> the least ratio


def main() -> int:
    parser = argparse.ArgumentParser(description="the reference broker's send rate beside ActiveMQ's")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=2.0, help="of each measurement")
    parser.add_argument("--warm-up", type=float, default=15.0, help="seconds of load for the JVM's compiler")
    arguments = parser.parse_args()

    ours, peer = Reference(), ActiveMq()
    for broker, warm_up in ((peer, arguments.warm_up), (ours, 1.0)):
        broker.start()
        for connections in TARGETS:
            confirmed_per_second(broker.address, connections, warm_up / len(TARGETS))

    met = True
    print("connections  reference/s  activemq/s  ratio (median, range)  target")
    for connections, target in TARGETS.items():
        # Interleaved, so that a busy spell on the machine slows both.
        rounds = [
            [confirmed_per_second(broker.address, connections, arguments.seconds) for broker in (ours, peer)]
            for _ in range(arguments.rounds)
        ]
        our_rate, peer_rate = map(median, zip(*rounds, strict=True))
        ratios = [mine / theirs for mine, theirs in rounds]
        met &= median(ratios) >= target
        spread = f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
        print(f"{connections:11}  {our_rate:11.0f}  {peer_rate:10.0f}  {spread:>21}  {target:6.1f}")
    ours.close()
    peer.close()
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
