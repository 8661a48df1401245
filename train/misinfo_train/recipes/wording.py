"""The wording term's inputs as a sparse matrix, and its fit."""

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array
from sklearn.linear_model import Ridge

from misinfo_model.engines.packing import Pack
from misinfo_model.network.wording import Wording, gram_buckets
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints, Windows

BUCKETS = 262_139  # a prime
_PENALTY = 0.3


def gram_counts(windows: Windows, buckets: int) -> csr_array:
    """[texts, buckets]: how often each occurs."""
    pack = Pack.of(windows)
    grams = gram_buckets(torch.from_numpy(pack.ids), torch.from_numpy(pack.positions), buckets)
    places = np.tile(pack.owners, 2), grams.numpy().ravel()
    return csr_array((np.ones(grams.numel(), np.float32), places), (len(pack.sizes), buckets))


def rarity(counts: csr_array) -> Floats:
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.log((1 + counts.shape[0]) / (1 + holders)).astype(np.float32)


def weighted(counts: csr_array, rarity: Floats) -> csr_array:
    """`Wording` gives this times its weights."""
    return diags_array(1 / np.sqrt(counts @ rarity**2 + 1)) @ counts @ diags_array(rarity)


def fit_wording(wording: Wording, counts: csr_array, targets: Ints) -> None:
    """Its logits favour no label on the whole: the head holds the labels' shares."""
    labels = wording.weights.shape[1]
    wording.rarity.copy_(torch.from_numpy(found := rarity(counts)))
    used = np.unique(counts.indices)
    balance = len(targets) / labels / np.bincount(targets)[targets]
    ridge = Ridge(_PENALTY, solver="sparse_cg").fit(
        weighted(counts, found)[:, used], np.eye(labels)[targets], balance
    )
    wording.weights.zero_()[used] = torch.from_numpy(ridge.coef_.T).to(wording.weights)
