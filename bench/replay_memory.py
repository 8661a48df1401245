"""The peak memory of `archive` and `replay`, for a million posts and for a tenth of them.

    python -m bench.replay_memory [--posts N]

For Linux, with a trivial model. Exits with 1 if one grows by more than the scores can explain.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from misinfo_stream.brokers.apache import ApacheKafka
from tests.system.audit import Audit
from tests.system.workers import REPOSITORY

# Bytes for each further post. Its scores take 25, and the report works on copies; its text has 220.
ALLOWED = {"archive": 20, "replay": 120, "replay, saved verdicts": 120}


def measure(folder, *arguments):
    """Peak resident bytes, and seconds."""
    command = [sys.executable, "-m", "tests.system.replay_stand_in", *map(str, arguments)]
    variables = os.environ | {"MISINFO_CACHE": str(folder / "cache")}
    started = time.perf_counter()
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, cwd=REPOSITORY, env=variables, stdout=log, stderr=log)
        while process.poll() is None:
            # Not `ru_maxrss`, which starts from this process's own peak.
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"VmHWM:\s*(\d+) kB", status):
                peak = int(found[1]) * 1024
            time.sleep(0.02)
    if process.returncode not in (0, 3):  # one record in a hundred is not JSON
        sys.exit((folder / "log").read_text()[-2000:])
    return peak, time.perf_counter() - started


def measure_all(address, posts, folder):
    topic, archive = f"posts-{posts}", folder / f"{posts}.zst"
    with Audit(address, topic) as audit:
        for _ in range(posts // 10_000):
            audit.publish(10_000)
    (folder / "behaviour.json").write_text("{}")
    replay = ("replay", archive, "--model", folder, "--report", folder / "report.html")
    return {
        "archive": measure(folder, "archive", archive, "--brokers", address, "--topic", topic),
        "replay": measure(folder, *replay, "--audit-sample", 300, folder / f"{posts}.csv"),
        "replay, saved verdicts": measure(folder, *replay),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--posts", type=int, default=1_000_000, help="a multiple of 100,000")
    many = parser.parse_args().posts
    few = many // 10
    with ApacheKafka() as kafka, tempfile.TemporaryDirectory() as scratch:
        small, large = (measure_all(kafka.address, posts, Path(scratch)) for posts in (few, many))
    print(f"| command | {few:,} posts | {many:,} posts | for each further post | posts/s |")
    print("|---|---|---|---|---|")
    failed = False
    for name, allowed in ALLOWED.items():
        (before, _), (after, seconds) = small[name], large[name]
        each = (after - before) / (many - few)
        sizes = f"{before / 1e6:.0f} MB | {after / 1e6:.0f} MB | {each:.0f} bytes"
        print(f"| {name} | {sizes} | {many / seconds:,.0f} |")
        failed |= each > allowed
    sys.exit(failed)


if __name__ == "__main__":
    main()
