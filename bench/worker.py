"""The whole worker, from broker to broker, beside one that the manuals would lead one to write.

    python -m bench.worker DATA --model DIR [--seconds N] [--embedded] [--workers N] [--alone]
        [--precision P] [--rounds N]

Every post gets a verdict, and the cache of repeats is off. The engine and the workers take turns,
and each rate is the best of its rounds. Without Java it takes the embedded broker. On a GPU it
exits with 1 if the worker misses a target.
"""

import argparse
import os
import random
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path

import torch

from bench.traffic import Traffic, name_of, some_broker, worker_on
from misinfo_model import Classifier
from misinfo_model.engines.hardware import cpu_has_bf16
from misinfo_model.folder.storage import read_model
from misinfo_model.records import read_texts
from misinfo_stream.brokers.workspace import Workspace
from tests.system.workers import REPOSITORY, wait_for

OURS = "`misinfo-stream run`"
PARTITIONS = 4
# On a GPU.
SHARE_TARGET = 0.9  # of the engine's rate
P99_TARGET = 25  # ms, at half of that rate
CASCADE_TARGET = 50_000  # posts/s


def engine_rate(model, texts, seconds):
    """Posts a second, from prepared batches to results on the host."""
    posts, spent = 0, 0
    size = int(4 * model.engine.token_budget / model.prepare(texts).tokens.mean())
    ends = time.perf_counter() + seconds
    while time.perf_counter() < ends:
        batch = model.prepare([texts[n % len(texts)] for n in range(posts, posts + size)])
        spent -= time.perf_counter()
        model.run(batch)
        spent += time.perf_counter()
        posts += size
    return posts / spent


def baselines(folder, engine):
    """Each one's name and options."""
    model = read_model(folder)
    backbone = model.backbone.file("config.json").parent
    network = ["--backbone", backbone, "--layers", model.manifest.design.depth]
    on_gpu = engine.device == "cuda"
    dtype = "float16" if on_gpu else "bfloat16" if cpu_has_bf16() else "float32"
    batch = 128 if on_gpu else 8
    yield "Faust and a transformers pipeline", network
    tuned = [*network, "--batch", batch, "--dtype", dtype]
    yield f"the same in {dtype}, in batches of {batch}", tuned


def start_ours(stack, broker, topic, folder, count, precision):
    """Their pids, once they have shared out the partitions."""
    start = partial(worker_on, broker, topic, folder, "--precision", precision)
    workers = [stack.enter_context(start()) for _ in range(count)]

    def shared_out():
        held = [worker.wait_ready(900).partitions for worker in workers]
        return all(held) and sorted(chain(*held)) == list(range(PARTITIONS))

    wait_for(shared_out, "each worker to have partitions", 900)
    return [worker.process.pid for worker in workers]


def start_stock(stack, broker, topic, options):
    workspace = stack.enter_context(Workspace("stock"))
    script = REPOSITORY / "bench" / "stock_faust.py"
    command = [sys.executable, script, broker.address, topic, *options]
    quiet = {"stdout": subprocess.DEVNULL, "env": os.environ | {"TRANSFORMERS_VERBOSITY": "error"}}
    return [workspace.spawn(list(map(str, command)), cwd=workspace.folder, **quiet).pid]


def arguments():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a file of posts")
    parser.add_argument("--model", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--seconds", type=float, default=20, help="of each measurement")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--embedded", action="store_true", help="even where there is Java")
    parser.add_argument(
        "--workers", type=int, choices=(1, 2, PARTITIONS), default=1, help="ours, on one device"
    )
    parser.add_argument("--alone", action="store_true", help="leave out the baselines")
    parser.add_argument("--precision", default="auto", help="ours")
    return parser.parse_args()


def main():
    given = arguments()
    texts, seconds = read_texts(given.data).texts, given.seconds
    random.Random(0).shuffle(texts)  # so that a short run and a long one get the same mix
    model = Classifier.load(given.model, precision=given.precision, cache=0, audit=0.01)
    cascaded = model.tasks[0].cascaded
    read = model.prepare(texts).tokens.sum() / model.prepare(texts, skip=False).tokens.sum()
    sides, pids, rates, engine = {}, {}, {}, 0
    with ExitStack() as stack:
        broker = stack.enter_context(some_broker(given.embedded))

        def enter(name, topic, start):
            sides[name] = stack.enter_context(Traffic(broker, topic, texts))
            pids[name] = start(stack, broker, topic)
            sides[name].warm_up()

        start = partial(
            start_ours, folder=given.model, count=given.workers, precision=given.precision
        )
        enter(OURS, "ours", start)
        others = () if given.alone else baselines(given.model, model.engine)
        for number, (name, options) in enumerate(others):
            start = partial(start_stock, options=options)
            enter(name, f"stock-{number}", start)
        for _ in range(given.rounds):
            engine = max(engine, engine_rate(model, texts, seconds))
            for name, traffic in sides.items():
                rate = traffic.throughput(pids[name], seconds).rate
                rates[name] = max(rates.get(name, 0), rate)
                print(f"{name}: {rate:,.0f} posts/s", file=sys.stderr)
        gentle, half = min(rates.values()) / 2, (rates[OURS] if cascaded else engine) / 2
        latencies = {name: traffic.latency(gentle, seconds) for name, traffic in sides.items()}
        at_half = sides[OURS].latency(half, seconds)

    on_gpu = model.engine.device == "cuda"
    hardware = torch.cuda.get_device_name() if on_gpu else f"{torch.get_num_threads()} CPU threads"
    print(f"{model.engine} ({hardware}), on {name_of(broker)}.")
    print(f"The engine alone does {engine:,.0f} posts/s, and reads {read:.0%} of the tokens.\n")
    print(f"| worker | posts/s | of the engine's rate | p50, p99 at {gentle:,.0f} posts/s |")
    print("|---|---|---|---|")
    for name, rate in sorted(rates.items(), key=lambda pair: pair[1]):
        print(f"| {name} | {rate:,.0f} | {rate / engine:.0%} | {latencies[name]} |")
    print(f"\nAt {half:,.0f} posts/s, our p50 and p99 are {at_half}.")
    if on_gpu and cascaded and rates[OURS] < CASCADE_TARGET:
        sys.exit(f"The worker missed its target of {CASCADE_TARGET:,} posts/s with a cascade.")
    if on_gpu and not cascaded and rates[OURS] < SHARE_TARGET * engine:
        sys.exit(f"The worker missed its target of {SHARE_TARGET:.0%} of the engine's rate.")
    if on_gpu and not cascaded and at_half.p99 > P99_TARGET:
        sys.exit(f"The worker missed its target of {P99_TARGET} ms for the p99.")


if __name__ == "__main__":
    main()
