"""The wording term's inputs as a sparse matrix, and its fit."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_array, diags_array, eye_array, hstack
from scipy.special import log_softmax
from sklearn.linear_model import Ridge

from misinfo_model.engines.packing import Pack
from misinfo_model.network.wording import Wording, gram_buckets
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints, Windows
from misinfo_train.recipes.learner import Fit, Material
from misinfo_train.recipes.ridge import LOGIT_SCALE
from misinfo_train.recipes.spelling import spellings

BUCKETS = 262_139  # a prime
SPELT_BUCKETS = 1_048_573
"""A larger prime: with spelling, a pair that lands on any token's bucket counts as that token."""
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
def add_wording(fit: Fit, material: Material, head_logits: Floats, few_posts: bool) -> Floats:
    """Fit the term beside a finished head, and weigh the two by their validation logits.

    Gives the validation logits of their blend. Fitted together, the term would learn the training
    rows by heart, and leave the adapters nothing to learn from. With `few_posts` the term learns
    from spelling too and, once it is weighed, from the validation rows.
    """
    wording, out = fit.branch.wording, fit.branch.head.out
    assert wording is not None
    intercept = _fit_term(wording, material, fit.fitted, few_posts)

    # Both are taken as evidence alone, so that the labels' shares count once.
    prior = np.log(fit.shares)
    own = wording_logits(wording, material.corpus.windows[fit.validation]) + intercept
    evidence = np.stack([head_logits - prior, own], 2)  # [rows, labels, 2]
    head_part, own_part = _blend(evidence, prior, material.targets[fit.validation])
    if few_posts and len(fit.validation):
        intercept = _fit_term(wording, material, np.append(fit.fitted, fit.validation), few_posts)
    wording.weights *= own_part
    out.weight *= head_part
    shift = (1 - head_part) * prior + own_part * intercept
    out.bias.mul_(head_part).add_(torch.from_numpy(shift).to(out.bias))
    return np.asarray(evidence @ (head_part, own_part) + prior, np.float32)


def _fit_term(wording: Wording, material: Material, rows: Ints, with_spelling: bool) -> Array:
    """Sets its rarities and weights, and gives the intercept."""
    targets = material.targets[rows]
    counts = gram_counts(material.corpus.windows[rows], len(wording.rarity))
    rarities = rarity(counts)
    mixes = eye_array(len(rarities), dtype=np.float32, format="csr")
    if with_spelling:
        rarities, mixes = _spelt(counts, spellings(material.backbone, len(rarities)))
    x = weighted(counts, rarities) @ mixes
    used = np.unique(x.indices)
    balance = len(targets) / material.labels / np.bincount(targets)[targets]
    ridge = Ridge(_PENALTY, solver="sparse_cg").fit(
        x[:, used], LOGIT_SCALE * np.eye(material.labels)[targets], balance
    )
    wording.rarity.copy_(torch.from_numpy(rarities))
    wording.weights.copy_(torch.from_numpy(mixes[:, used] @ ridge.coef_.T))
    return np.asarray(ridge.intercept_)


def _spelt(counts: csr_array, runs: csr_array) -> tuple[Floats, csr_array]:
    """Each bucket as itself and its runs of characters: that vector's length, and its direction.

    The runs' weights thus fold into their tokens', and cost nothing to serve.
    """
    totals, parts = counts.sum(0), []
    for part in (eye_array(counts.shape[1], dtype=np.float32), runs):
        found = counts @ part
        parts.append(part @ diags_array(rarity(found) * (found.sum(0) > 0)))
    own, shared = (totals @ part.power(2).sum(1) + 1 for part in parts)
    vectors = hstack([parts[0], parts[1] * np.sqrt(own / shared)], format="csr")
    lengths = np.sqrt(vectors.power(2).sum(1))
    return lengths, diags_array(1 / np.where(lengths > 0, lengths, 1)) @ vectors


def _blend(evidence: Array, prior: Array, targets: Ints) -> list[float]:
    def loss(parts: Array) -> float:
        fit = log_softmax(evidence @ parts + prior, axis=1)[np.arange(len(targets)), targets]
        return float(_BLEND_PRECISION * np.sum((parts - _USUAL_BLEND) ** 2) / 2 - fit.sum())

    return list(map(float, minimize(loss, _USUAL_BLEND, bounds=[(0.05, None), (0, None)]).x))
