"""`misinfo-stream` with a sleep in place of its engine, for `bench.feed`. All else is real.

SAMPLE names a file of posts, whose real results are given out in turn, so that as many posts are
flagged and explained as would be. RATES lists the engine's speeds in tokens a second, and SIGUSR1
moves on to the next.
"""

import os
import signal
import time
from pathlib import Path

import numpy as np

from misinfo_model import Classifier
from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.records import read_texts
from misinfo_stream import cli

SAMPLE_POSTS = 128
SHORTEST_BATCH = 0.001  # seconds
RATES = [float(rate) for rate in os.environ["RATES"].split()]
real_load, real_run, results = Classifier.load, Engine.run, {}


def record(engine, windows, features):
    results[engine] = real_run(engine, windows, features)
    return results[engine]


def replay(engine, windows, features):
    """Like a wait for a GPU, a sleep gives up the GIL."""
    ends = time.perf_counter() + max(SHORTEST_BATCH, len(windows.ids) / RATES[0])
    outputs = [np.resize(rows, (len(features), rows.shape[1])) for rows in results[engine]]
    time.sleep(max(0, ends - time.perf_counter()))
    return outputs


def load(*folders, **options):
    model, Engine.run = real_load(*folders, **options), record
    texts = read_texts(Path(os.environ["SAMPLE"])).texts
    model.run(model.prepare(texts[:: max(1, len(texts) // SAMPLE_POSTS)], skip=False))
    Engine.run = replay
    EngineSpec.token_budget = EngineSpec("torch", "cuda", "fp16").token_budget
    return model


if __name__ == "__main__":
    Classifier.load = load
    signal.signal(signal.SIGUSR1, lambda *_: RATES.pop(0))
    cli.main()
