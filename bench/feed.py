"""Whether the worker can feed a GPU: everything but the engine, against a simulated one.

    python -m bench.feed DATA --model DIR [--seconds N] [--embedded] [-- OPTIONS OF RUN]

The engine is a sleep, in proportion to a batch's tokens. Transport, decoding, features, tokens,
reasons and verdicts are real. Exits with 1 if they take over 30 µs of CPU a post.
"""

import argparse
import math
import signal
import sys
from pathlib import Path

from bench.traffic import Traffic, name_of, some_broker, worker_on
from misinfo_model import Classifier
from misinfo_model.records import read_texts

TARGET = 30  # µs of CPU a post
LIGHT_LOAD = 1_000  # posts/s; two cores that also run the broker cannot carry half of a GPU's rate
RATES = (14_500, 22_000, math.inf)  # posts/s: an H100's targets in 16 bits and FP8, and no limit


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a file of posts")
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=10, help="of each measurement")
    parser.add_argument("--embedded", action="store_true", help="even where there is Java")
    parser.add_argument("options", nargs="*", help="for `misinfo-stream run`")
    given = parser.parse_intermixed_args()
    texts = read_texts(given.data).texts
    tokens = Classifier.load(given.model, cache=0).prepare(texts).tokens.mean()
    env = {"SAMPLE": str(given.data.resolve()), "RATES": " ".join(str(r * tokens) for r in RATES)}
    with (
        some_broker(given.embedded) as broker,
        Traffic(broker, "feed", texts) as traffic,
        worker_on(
            broker, "feed", given.model, *given.options, module="bench.simulated_gpu", env=env
        ) as worker,
    ):
        worker.wait_ready()
        traffic.warm_up()
        traffic.latency(LIGHT_LOAD, given.seconds)  # for the broker's own compiler
        print(f"Posts of {tokens:.1f} tokens for the engine, on {name_of(broker)}.\n")
        latencies = f"p50, p99 at half the rate | at {LIGHT_LOAD:,} posts/s"
        print(f"| simulated engine | worker | share | CPU a post | {latencies} |")
        print("|---|---|---|---|---|---|")
        for rate in RATES:
            found = traffic.throughput([worker.process.pid], given.seconds)
            light = traffic.latency(LIGHT_LOAD, given.seconds)
            limited = math.isfinite(rate)
            latency = traffic.latency((rate if limited else found.rate) / 2, given.seconds)
            engine, share = f"{rate:,} posts/s", f"{found.rate / rate:.0%}"
            engine, share = (engine, share) if limited else ("no limit", "")
            row = engine, f"{found.rate:,.0f} posts/s", share, f"{found.cpu:.1f} µs", latency
            print("| " + " | ".join(map(str, (*row, light))) + " |", flush=True)
            worker.signal(signal.SIGUSR1)
    if found.cpu > TARGET:
        sys.exit(f"Everything but the engine missed its target of {TARGET} µs a post.")


if __name__ == "__main__":
    main()
