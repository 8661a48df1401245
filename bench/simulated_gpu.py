"""`misinfo-stream` with a sleep in place of its GPU, for `bench.feed`. Packing is real.

SAMPLE names a file of posts, whose real results are given out in turn, so that as many posts are
flagged and explained as would be. RATES lists the GPU's speeds in tokens a second, and SIGUSR1
moves on to the next.
"""

import os
import signal
import time
from pathlib import Path

import numpy as np

from misinfo_model import Classifier
from misinfo_model.engines.engine import EngineSpec
from misinfo_model.engines.fixed_batch import SIZES, FixedBatch
from misinfo_model.records import read_texts
from misinfo_stream import cli

SAMPLE_POSTS = 128
SHORTEST_PACK = 0.001  # seconds
GPU = EngineSpec("torch", "cuda", "fp16")
RATES = [float(rate) for rate in os.environ["RATES"].split()]
real_load = Classifier.load


class Device:
    """Takes packs as a GPU's stream does: at once, and then works through them in turn."""

    def __init__(self, results, features):
        self._results = [np.resize(rows, (GPU.pack_tokens, rows.shape[1])) for rows in results]
        self._batches = [FixedBatch(tokens, features, "cpu") for tokens in sorted(SIZES)]
        self._busy_until = self._given = 0

    def submit(self, pack, features):
        batch = next(batch for batch in self._batches if batch.holds(pack))
        batch.stage(pack, features)
        seconds = max(SHORTEST_PACK, len(pack.ids) / RATES[0])
        ends = self._busy_until = max(self._busy_until, time.perf_counter()) + seconds
        first, self._given = self._given, (self._given + len(features)) % SAMPLE_POSTS

        def collect():
            time.sleep(max(0, ends - time.perf_counter()))  # which gives up the GIL, as a wait does
            return [rows[first : first + len(features)] for rows in self._results]

        return collect


def load(*folders, **options):
    model, texts = real_load(*folders, **options), read_texts(Path(os.environ["SAMPLE"])).texts
    sample = model.prepare(texts[:: max(1, len(texts) // SAMPLE_POSTS)], skip=False)
    for group, windows, features in zip(
        model._groups, sample.windows, sample.features, strict=True
    ):
        device = Device(group.engine.run(windows, features), features.shape[1])
        group.engine.spec, group.engine._submit = GPU, device.submit
    EngineSpec.token_budget = GPU.token_budget
    return model


if __name__ == "__main__":
    Classifier.load = load
    signal.signal(signal.SIGUSR1, lambda *_: RATES.pop(0))
    cli.main()
