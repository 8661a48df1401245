"""The worker's memory while it works off a backlog of a million posts, and one of ten million.

    python -m bench.memory [--posts N ...]

The model is a trivial one. Ten million posts and their verdicts take 7 GB of disk. Exits with 1 if
the peaks differ by more than a tenth.
"""

import argparse
import sys
import time

import psutil

from misinfo_stream.brokers.apache import ApacheKafka
from tests.system.audit import Audit
from tests.system.workers import Worker

QUARTERS = 4


def peaks(address, posts):
    """The most resident memory in each quarter of the backlog, in MB."""
    topic, most = f"backlog-{posts}", [0.0] * QUARTERS
    with Audit(address, topic) as audit:
        audit.publish(posts)
        with Worker(address, topic, session_timeout=None, echo=False) as worker:
            process = psutil.Process(worker.wait_ready().process.pid)
            while (done := worker.metric("misinfo_records_total")) < posts:
                quarter = int(QUARTERS * done / posts)
                most[quarter] = max(most[quarter], process.memory_info().rss / 1e6)
                time.sleep(0.1)
    return most


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--posts", type=int, nargs="+", default=[1_000_000, 10_000_000])
    backlogs, highest = parser.parse_args().posts, []
    print("| backlog | first quarter | second | third | last |\n|---|---|---|---|---|")
    with ApacheKafka() as kafka:
        for posts in backlogs:
            most = peaks(kafka.address, posts)
            print(f"| {posts:,} | " + " | ".join(f"{mb:.0f} MB" for mb in most) + " |", flush=True)
            highest.append(max(most))
    sys.exit(max(highest) > 1.1 * min(highest))


if __name__ == "__main__":
    main()
