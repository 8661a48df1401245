"""A sample of posts, and several ways to score it, timed in turns."""

import platform
import re
import time
from pathlib import Path

import numpy as np
import torch

from bench.stock import GPU, batch_sizes
from misinfo_model.engines.hardware import cpu_has_bf16

POOL = 4096
"""Posts that a baseline is allowed to sort."""


def sample(windows, tokens):
    """The places of posts with about this many tokens in all, and the pool's spread of lengths.

    They are whole batches of the sorted pool, so a small sample costs a baseline no extra padding.
    """
    order = np.argsort(windows.sizes, kind="stable")
    size = max(1, round(max(batch_sizes(windows)) / windows.counts.mean()))
    blocks = order[: len(order) // size * size].reshape(-1, size) if len(order) > size else [order]
    wanted = min(len(blocks), max(1, round(tokens / windows.sizes.mean() / size)))
    middles = ((np.arange(wanted) + 0.5) * len(blocks) / wanted).astype(int)
    return np.sort(np.concatenate([blocks[n] for n in middles]))


def race(sides, rounds):
    """By side: its least time in seconds, its fastest setting, and that one's result.

    `sides` gives each one's settings by name. The first round tries them all, and warms up.
    """
    best = {}
    for _ in range(rounds):
        for side, settings in sides.items():
            for setting in [best[side][1]] if side in best else settings:
                if GPU and (side not in best or len(settings) > 1):
                    settings[setting]()  # a first call can take longer than the whole sample
                started = time.perf_counter()
                result = settings[setting]()
                seconds = time.perf_counter() - started
                if side not in best or seconds < best[side][0]:
                    best[side] = seconds, setting, result
    return best


def machine():
    if GPU:
        return f"one {torch.cuda.get_device_name()}"
    described = Path("/proc/cpuinfo").read_text() if platform.system() == "Linux" else ""
    name = next(iter(re.findall(r"model name\s*: (.*)", described)), platform.machine())
    threads = torch.get_num_threads()
    return f"{threads} {name} core{'s' * (threads > 1)} with{'out' * (not cpu_has_bf16())} bf16"
