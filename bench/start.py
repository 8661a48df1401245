"""From a worker's start until it is ready, with warm caches, and what it then costs while idle.

    python -m bench.start --model DIR [--starts N] [--embedded]

Exits with 1 if either misses its target.
"""

import argparse
import statistics
import sys
import time
from pathlib import Path

import psutil

from bench.traffic import name_of, some_broker
from tests.system.audit import Audit
from tests.system.workers import Worker

START_TARGETS = {"cpu": 15, "cuda": 45}  # seconds
IDLE_TARGET = 2  # percent of a core
IDLE_SECONDS = 15


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--starts", type=int, default=3, help="after one that warms the caches")
    parser.add_argument("--embedded", action="store_true", help="even where there is Java")
    given, seconds = parser.parse_args(), []
    with some_broker(given.embedded) as broker, Audit(broker.address, "idle") as audit:
        for start in range(1 + given.starts):
            began, options = time.perf_counter(), {"session_timeout": None, "echo": False}
            group = ("--group", f"start-{start}", "--allow-example")
            with Worker(broker.address, "idle", *group, model=given.model, **options) as worker:
                worker.wait_ready(900)
                seconds.append(time.perf_counter() - began)
                if start == given.starts:
                    audit.publish(10)
                    worker.wait_records(10)
                    time.sleep(2)
                    idle = psutil.Process(worker.process.pid).cpu_percent(IDLE_SECONDS)
                    device = (
                        "cuda" if worker.metric("misinfo_engine_info", device="cuda") else "cpu"
                    )
    warm = statistics.median(seconds[1:])
    print(f"On {device} and {name_of(broker)}: ready in {warm:.1f} s (first, {seconds[0]:.1f} s).")
    print(f"Idle, it takes {idle:.1f}% of a core.")
    if warm > START_TARGETS[device] or idle > IDLE_TARGET:
        sys.exit(f"The targets are {START_TARGETS[device]} s and {IDLE_TARGET}%.")


if __name__ == "__main__":
    main()
