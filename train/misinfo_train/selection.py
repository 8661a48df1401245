"""The first paper's feature selection: a univariate F-test on Pearson's r."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints

ALPHA = 0.05


def p_values(features: Floats, targets: Ints) -> NDArray[np.float64]:
    """Each column's p-value; 1 where it is constant.

    With two labels this is the paper's test, F = r² / (1 - r²) × (n - 2). With more it is one-way
    analysis of variance, which is the same test without an order among the labels.
    """
    values = features.astype(np.float64)
    labels = np.unique(targets)
    between, within = len(labels) - 1, len(targets) - len(labels)  # degrees of freedom
    varies = np.ptp(values, axis=0) > 0
    p = np.ones(values.shape[1])
    if between and within:
        centred = values[:, varies] - values[:, varies].mean(0)
        explained = sum(centred[targets == k].sum(0) ** 2 / np.sum(targets == k) for k in labels)
        r2 = np.minimum(explained / (centred**2).sum(0), 1 - 1e-12)
        p[varies] = stats.f.sf(r2 / (1 - r2) * within / between, between, within)
    return p


def select_features(features: Floats, targets: Ints) -> Ints:
    """The columns that pass, perhaps none. Give it training rows only."""
    return np.flatnonzero(p_values(features, targets) <= ALPHA)
