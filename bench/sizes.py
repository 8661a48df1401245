"""Time and peak memory of `Classifier.score` and `misinfo-stream score`, from 1 post to 100,000.

    python -m bench.sizes DATA.jsonl.gz --model DIR

For Linux. Give it a model on a tiny backbone, so that the engine hides nothing. No post repeats.
"""

import argparse
import gzip
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from pathlib import Path

SIZES = (1, 10_000, 100_000)


def posts(data, count):
    with gzip.open(data) as file:
        texts = [json.loads(line)["text"] for line in file]
    return (f"{text} {number}" for number, text in enumerate(islice(cycle(texts), count)))


def library(data, model):
    """Seconds and peak megabytes at each size, which hold the texts and their judgements."""
    from misinfo_model import Classifier

    classifier = Classifier.load(model)
    results = []
    for size in SIZES:
        texts = [f"{size} {text}" for text in posts(data, size)]
        started = time.perf_counter()
        classifier.score(texts)
        seconds = time.perf_counter() - started
        results.append((seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024))
    return results


def command(data, model, size):
    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
        file.writelines(json.dumps({"text": text}) + "\n" for text in posts(data, size))
        file.flush()
        words = [Path(sys.executable).with_name("misinfo-stream"), "score", file.name]
        started = time.perf_counter()
        process = subprocess.Popen([*words, "--model", model], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("`misinfo-stream score` failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="gzipped JSON Lines with a `text` field")
    parser.add_argument("--model", type=Path, required=True)
    options = parser.parse_args()
    # In a process of its own, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1) as pool:
        rows = {"Classifier.score": pool.submit(library, options.data, options.model).result()}
    rows["misinfo-stream score"] = [command(options.data, options.model, n) for n in SIZES]
    for name, results in rows.items():
        for size, (seconds, megabytes) in zip(SIZES, results, strict=True):
            print(f"{name:22}{size:9,} posts {seconds:9.3f} s {megabytes:7,.0f} MB")


if __name__ == "__main__":
    main()
