"""The wording term's inputs as a sparse matrix, and its fit."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, diags_array
from scipy.special import log_softmax
from sklearn.linear_model import Ridge

from misinfo_model.engines.packing import Pack
from misinfo_model.network.wording import Wording, gram_buckets
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints, Windows
from misinfo_train.recipes.learner import Fit, Material
from misinfo_train.recipes.ridge import LOGIT_SCALE

BUCKETS = 262_139  # a prime
_PENALTY = 0.3
_USUAL_BLEND = (0.7, 0.5)
"""The head's part and the term's, which a few validation rows cannot move far."""
_BLEND_PRECISION = 10.0

Array = NDArray[np.float64]


def gram_counts(windows: Windows, buckets: int) -> csr_array:
    """[texts, buckets]: how often each occurs."""
    pack = Pack.of(windows)
    grams = gram_buckets(torch.from_numpy(pack.ids), torch.from_numpy(pack.positions), buckets)
    places = np.tile(pack.owners, 2), grams.numpy().ravel()
    return csr_array((np.ones(grams.numel(), np.float32), places), (len(pack.sizes), buckets))


def rarity(counts: csr_array) -> Floats:
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    return np.asarray(np.log((1 + counts.shape[0]) / (1 + holders)), np.float32)


def weighted(counts: csr_array, rarity: Floats) -> csr_array:
    """`Wording` gives this times its weights."""
    return diags_array(1 / np.sqrt(counts @ rarity**2 + 1)) @ counts @ diags_array(rarity)


def wording_logits(wording: Wording, windows: Windows) -> Floats:
    rarities, weights = wording.rarity.cpu().numpy(), wording.weights.cpu().numpy()
    return np.asarray(weighted(gram_counts(windows, len(rarities)), rarities) @ weights, np.float32)


@torch.no_grad()
def add_wording(fit: Fit, material: Material, head_logits: Floats) -> Floats:
    """Fit the term beside a finished head, and weigh the two by their validation logits.

    Gives the validation logits of their blend. Fitted together, the term would learn the training
    rows by heart, and leave the adapters nothing to learn from.
    """
    wording, out, targets = fit.branch.wording, fit.branch.head.out, material.targets[fit.fitted]
    assert wording is not None
    counts = gram_counts(material.corpus.windows[fit.fitted], len(wording.rarity))
    rarities, used = rarity(counts), np.unique(counts.indices)
    balance = len(targets) / material.labels / np.bincount(targets)[targets]
    ridge = Ridge(_PENALTY, solver="sparse_cg").fit(
        weighted(counts, rarities)[:, used],
        LOGIT_SCALE * np.eye(material.labels)[targets],
        balance,
    )
    wording.rarity.copy_(torch.from_numpy(rarities))
    wording.weights[used] = torch.from_numpy(ridge.coef_.T).to(wording.weights)

    # Both are taken as evidence alone, so that the labels' shares count once.
    prior = np.log(fit.shares)
    own = wording_logits(wording, material.corpus.windows[fit.validation])
    evidence = np.stack([head_logits - prior, own + ridge.intercept_], 2)  # [rows, labels, 2]
    head_part, own_part = _blend(evidence, prior, material.targets[fit.validation])
    wording.weights *= own_part
    out.weight *= head_part
    shift = (1 - head_part) * prior + own_part * ridge.intercept_
    out.bias.mul_(head_part).add_(torch.from_numpy(shift).to(out.bias))
    return np.asarray(head_part * head_logits + own_part * own + shift, np.float32)


def _blend(evidence: Array, prior: Array, targets: Ints) -> list[float]:
    def loss(parts: Array) -> float:
        fit = log_softmax(evidence @ parts + prior, axis=1)[np.arange(len(targets)), targets]
        return float(_BLEND_PRECISION * np.sum((parts - _USUAL_BLEND) ** 2) / 2 - fit.sum())

    return list(map(float, minimize(loss, _USUAL_BLEND, bounds=[(0.05, None), (0, None)]).x))
