"""Which features a reason may cite: those that go with the positive labels beyond chance."""

import numpy as np

from misinfo_model.prepared import Floats, Mask
from misinfo_model.text.windows import Ints

_CHANCE = 0.05
"""That labels which mean nothing make any feature at all citable."""
_SHUFFLES = 399
_MOST_ROWS = 10_000


def citable_features(features: Floats, is_positive: Mask, seed: int) -> Ints:
    """The columns that correlate with the labels better than any does with shuffled labels.

    Selection tests each of some 250 features alone, and so lets a dozen through by chance. This is
    Westfall and Young's test of them all at once, which also holds for rare features and few rows.
    """
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(features))[:_MOST_ROWS]
    values, labels = features[rows].astype(np.float64), is_positive[rows]
    scaled = (values - values.mean(0)) / np.maximum(values.std(0), 1e-6)
    shuffled = rng.permuted(np.tile(labels, (_SHUFFLES, 1)), axis=1)
    by_chance = np.quantile((shuffled @ scaled).max(1), 1 - _CHANCE, method="higher")
    # A rare feature can tie with chance exactly, and rounding must not break the tie.
    return np.flatnonzero(labels @ scaled > by_chance + 1e-6)
