"""Posts a second from Kafka to Kafka with no model: the real worker beside a stock Faust one.

    python -m bench.transport [--posts N]

Both read a backlog from a local Apache Kafka, and write a verdict for every post. Exits with 1 if
the worker misses its target.
"""

import argparse
import subprocess
import sys
import time
from itertools import islice

import psutil

from bench.traffic import some_broker
from misinfo_stream.brokers.apache import ApacheKafka
from misinfo_stream.brokers.workspace import Workspace
from tests.system.audit import Audit, numbered
from tests.system.workers import REPOSITORY, Worker, wait_for

TARGET = 80_000  # posts/s
STOCK_SHARE = 10  # the baseline gets this many times fewer posts, or the run would take minutes


def readable(count):
    """A stock agent stalls on a record that is not JSON, so neither side gets any."""
    return islice(
        (record for record in numbered(range(2 * count)) if b"bad" not in record[0]), count
    )


def measure(audit, posts, pid):
    """Posts a second and CPU microseconds a post, from the first verdict to the last."""

    def sample():
        done = sum(audit.ends(f"{audit.topic}.scored").values())
        return done, time.perf_counter(), sum(psutil.Process(pid).cpu_times()[:2])

    first = wait_for(lambda: (now := sample())[0] and now, "a first verdict")
    last = first
    while last[0] < posts:
        assert last[1] - first[1] < 600, "waited ten minutes for the last verdict"
        time.sleep(0.25)  # each look costs the broker requests, on the cores under test
        last = sample()
    done, seconds, cpu = (after - before for before, after in zip(first, last, strict=True))
    return done / seconds, 1e6 * cpu / done


def ours(address, topic, posts):
    with Audit(address, topic) as audit:
        audit.publish(readable(posts))
        with Worker(address, topic, session_timeout=None, echo=False) as worker:
            result = measure(audit, posts, worker.process.pid)
            audit.finish(worker)
            assert len(audit.answers("scored")) == posts
            return result


def stock(address, topic, posts):
    with Audit(address, topic) as audit, Workspace("stock") as workspace:
        audit.publish(readable(posts))
        process = workspace.spawn(
            [sys.executable, REPOSITORY / "bench" / "stock_faust.py", address, topic],
            cwd=workspace.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        return measure(audit, posts, process.pid)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--posts", type=int, default=1_000_000)
    posts = parser.parse_args().posts
    broker = some_broker(embedded=False)
    if not isinstance(broker, ApacheKafka):
        print("Not run: this needs Java, since the embedded broker cannot hold the backlog.")
        return
    with broker as kafka:
        rate, cpu = ours(kafka.address, "ours", posts)
        stock_rate, stock_cpu = stock(kafka.address, "stock", posts // STOCK_SHARE)
    print("| worker | posts/s | CPU a post |\n|---|---|---|")
    print(f"| Faust as its manual shows | {stock_rate:,.0f} | {stock_cpu:.0f} µs |")
    print(f"| misinfo-stream run | {rate:,.0f} | {cpu:.1f} µs |")
    print(f"\nThe target is {TARGET:,} posts/s.")
    sys.exit(rate < TARGET)


if __name__ == "__main__":
    main()
