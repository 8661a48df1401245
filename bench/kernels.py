"""Where a GPU's time goes in a full batch, and how long it takes over a small one.

    python -m bench.kernels DATA --model DIR [--precision P...]

A model with no scales for FP8 gets them from the first posts, without the gate.
"""

import argparse
import random
import re
import sys
import timeit
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

from torch.profiler import ProfilerActivity, profile

from misinfo_model import Classifier
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.hardware import has_gpu
from misinfo_model.folder.storage import read_model
from misinfo_model.records import read_texts
from misinfo_train.gate import FOR_SCALES, scales_for

PARTS = {
    "matrix products, with GELU": "nvjet|f16f16|s16816gemm|e4m3|multiply_gelu_round|Memset",
    "adapters and their norms": "adapt",
    "attention": "attend_windows",
    "other norms": "add_norm",
    "embeddings, pooling and head": "",
}
"""A kernel belongs to the first whose pattern is in its name."""
SMALL_BATCHES = (1, 128)
FULL_BATCH = 1_250


def microseconds_by_part(run):
    run()
    with profile(activities=[ProfilerActivity.CUDA]) as profiled:
        run()
    spent = Counter()
    for kernel in profiled.key_averages():
        part = next(part for part, pattern in PARTS.items() if re.search(pattern, kernel.key))
        spent[part] += kernel.device_time_total
    return spent


def row_for(model, precision, texts):
    if precision == "fp8" and not model.scales:
        scales = scales_for(model, texts[:FOR_SCALES], EngineSpec("torch", "cuda", "fp32"))
        model = replace(model, scales=scales)
    served = Classifier([model], EngineSpec("torch", "cuda", precision), cache=0, cascade=False)
    *small, full = (
        partial(served.run, served.prepare(texts[:posts], skip=False))
        for posts in (*SMALL_BATCHES, FULL_BATCH)
    )
    waits = [f"{1000 * min(timeit.repeat(run, number=1, repeat=9)):.1f} ms" for run in small]
    spent = microseconds_by_part(full)
    shares = [f"{spent[part] / spent.total():.0%}" for part in PARTS]
    return precision, *waits, f"{spent.total() / 1000:.0f} ms", *shares


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a file of posts")
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--precision", nargs="+", choices=("fp16", "fp8"), default=["fp16"])
    given = parser.parse_args()
    if not has_gpu():
        sys.exit("This benchmark needs a GPU.")
    model, texts = read_model(given.model), read_texts(given.data).texts
    random.Random(0).shuffle(texts)
    heads = "", *(f"batch of {n}" for n in SMALL_BATCHES), f"kernels for {FULL_BATCH:,}", *PARTS
    rows = [row_for(model, precision, texts) for precision in given.precision]
    for cells in (heads, ["--:"] * len(heads), *rows):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
