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
_DIRECTIONS = 256
"""Of the backbone's token embeddings. More do no better."""
_LEAST_PROBABILITY = 1e-6
"""A verdict shows no smaller one."""


@torch.no_grad()
def distil(corpus: Corpus, probabilities: Floats, embeddings: Floats, buckets: int) -> Branch:
    """probabilities: [the corpus's texts, labels], from the model. embeddings: [tokens, width].

    A token's weight is its own plus a linear function of its embedding, so that a rare or unseen
    token takes after those like it. The stage keeps only the sum.
    """
    stage = blank_stage(buckets, corpus.features.shape[1], probabilities.shape[1])
    assert stage.wording is not None
    counts = gram_counts(corpus.windows, buckets)
    # The model weighs common tokens as much as rare ones, so rarity is softened.
    rarities, used = np.sqrt(rarity(counts)), np.unique(counts.indices)
    fit_scale(stage.head.feature_scale, corpus.features)
    features = _FEATURE_WEIGHT * stage.head.scaled(torch.from_numpy(corpus.features)).numpy()
    grams, meanings = weighted(counts, rarities), _main_directions(embeddings)
    homes = np.arange(len(meanings)) % buckets  # each token's bucket
    tokens = grams[:, homes]
    # A usual post then adds nothing, or reasons would credit its wording with part of the bias.
    meanings -= np.average(meanings, 0, tokens.sum(0))
    dense = np.hstack([tokens @ meanings, features])
    inputs = hstack([grams[:, used], csr_array(dense)], "csr")
    slopes, intercepts = _fit(inputs, np.log(probabilities.clip(_LEAST_PROBABILITY)))

    ends = [len(used), len(used) + meanings.shape[1]]
    of_grams, of_meanings, of_features = np.hsplit(slopes, ends)
    stage.wording.rarity.copy_(torch.from_numpy(rarities))
    stage.wording.weights[used] = torch.from_numpy(of_grams.T)
    np.add.at(stage.wording.weights.numpy(), homes, meanings @ of_meanings.T)
    stage.head.out.weight.copy_(torch.from_numpy(_FEATURE_WEIGHT * of_features))
    stage.head.out.bias.copy_(torch.from_numpy(intercepts))
    return stage


def _fit(inputs: csr_array, logits: Floats) -> tuple[Floats, Floats]:
    """[labels, inputs] and [labels]. Centred logits sum to 0, so the last label needs no fit."""
    centred = logits - logits.mean(1, keepdims=True)
    ridge = Ridge(_PENALTY, solver="sparse_cg").fit(inputs, centred[:, :-1])
    fitted = np.column_stack([np.atleast_2d(ridge.coef_), ridge.intercept_])
    whole = np.vstack([fitted, -fitted.sum(0)], dtype=np.float32)
    return whole[:, :-1], whole[:, -1]


def _main_directions(embeddings: Floats) -> Floats:
    """[tokens, directions], centred, and of length 1 on average."""
    centred = embeddings - embeddings.mean(0)
    directions = np.linalg.eigh(centred.T @ centred).eigenvectors[:, -_DIRECTIONS:]
    return np.asarray(centred @ directions / np.sqrt(centred.var(0).sum()), np.float32)
