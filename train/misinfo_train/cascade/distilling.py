"""The first stage's fit: a ridge regression on the model's logits, so it shares their scale."""

import numpy as np
import torch
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import Ridge

from misinfo_model.cascade.stored import blank_stage
from misinfo_model.network.fused import Branch
from misinfo_model.prepared import Floats
from misinfo_train.corpus import Corpus
from misinfo_train.recipes.learner import fit_scale
from misinfo_train.recipes.wording import gram_counts, rarity, weighted

_PENALTY = 0.1
_FEATURE_WEIGHT = 0.03
"""A feature's standard deviation, beside the length of 1 that all of a post's grams have."""
_LEAST_PROBABILITY = 1e-6
"""A verdict shows no smaller one."""


@torch.no_grad()
def distil(corpus: Corpus, probabilities: Floats, buckets: int) -> Branch:
    """probabilities: [the corpus's texts, labels], from the model."""
    stage = blank_stage(buckets, corpus.features.shape[1], probabilities.shape[1])
    assert stage.wording is not None
    counts = gram_counts(corpus.windows, buckets)
    rarities, used = rarity(counts), np.unique(counts.indices)
    fit_scale(stage.head.feature_scale, corpus.features)
    features = _FEATURE_WEIGHT * stage.head.scaled(torch.from_numpy(corpus.features)).numpy()
    inputs = hstack([weighted(counts, rarities)[:, used], csr_array(features)], "csr")
    logits = np.log(probabilities.clip(_LEAST_PROBABILITY))
    ridge = Ridge(_PENALTY, solver="sparse_cg").fit(inputs, logits - logits.mean(1, keepdims=True))

    of_grams, of_features = np.hsplit(ridge.coef_.astype(np.float32), [len(used)])
    stage.wording.rarity.copy_(torch.from_numpy(rarities))
    stage.wording.weights[used] = torch.from_numpy(of_grams.T)
    stage.head.out.weight.copy_(torch.from_numpy(_FEATURE_WEIGHT * of_features))
    stage.head.out.bias.copy_(torch.from_numpy(ridge.intercept_))
    return stage
