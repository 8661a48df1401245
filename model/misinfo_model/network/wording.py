"""A linear model over a post's tokens and pairs of tokens: TF-IDF, hashed into buckets."""

import torch
from torch import Tensor, nn

SPREAD = 1_000_003
"""A prime above any vocabulary's size, so that different pairs have different numbers."""


def gram_buckets(ids: Tensor, positions: Tensor, buckets: int) -> Tensor:
    """[2, tokens]: the bucket of each token, and of its pair with the one before it."""
    before = torch.cat([ids[:1], ids[:-1]]) * (positions > 0)  # no pair spans two windows
    return torch.stack([ids, (before + 1) * SPREAD + ids]) % buckets


class Wording(nn.Module):
    rarity: Tensor  # [buckets] inverse document frequency, or in a first stage its root
    weights: Tensor  # [buckets, labels]

    def __init__(self, buckets: int, labels: int) -> None:
        super().__init__()
        self.register_buffer("rarity", torch.ones(buckets))
        self.register_buffer("weights", torch.zeros(buckets, labels))

    def forward(self, ids: Tensor, positions: Tensor, owners: Tensor, sizes: Tensor) -> Tensor:
        """[posts, labels] logits. The arguments are the network's."""
        grams = gram_buckets(ids, positions, self.rarity.shape[0])
        rarity = self.rarity[grams][..., None]  # [2, tokens, 1]
        terms = torch.cat([rarity * self.weights[grams], rarity * rarity], 2).sum(0)
        sums = terms.new_zeros(sizes.shape[0], terms.shape[1])
        sums = sums.scatter_add(0, owners[:, None].expand_as(terms), terms)
        return sums[:, :-1] / (sums[:, -1:] + 1).sqrt()
