"""How far a post's log-odds fall when the head is given less of it. Reasons are made of this."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from misinfo_model.network.heads import Head

SHORTLIST = 5
"""Features that are taken away in turn. The head's slopes choose them, and the head judges them."""
ENCODER, TOKENS, FEATURES, FIRST_SHORTLISTED = range(4)
"""Its result's columns. After the shortlisted features' effects come their places in the head."""
_EXCLUDED = -1e4


def ablation_width(citable: int) -> int:
    return FIRST_SHORTLISTED + 2 * min(SHORTLIST, citable)


class Ablation(nn.Module):
    """Taking a feature away sets it to its baseline, and taking the embedding away to its mean.

    It has no weights of its own, so a branch saves the same with it as without.
    """

    sides: Tensor  # [2, labels] added to the logits to leave the positive ones, or the others
    baselines: Tensor  # [features] scaled
    citable: Tensor  # [citable features] their places in the head
    slopes: Tensor  # [citable features] of the log-odds at the usual post, where they rise

    @torch.no_grad()
    def __init__(
        self, head: Head, positive: Sequence[bool], counted: Sequence[bool], citable: Sequence[bool]
    ) -> None:
        """A counted feature's baseline is none of it. Any other's is its mean in training."""
        super().__init__()
        self.shortlist = min(SHORTLIST, sum(citable))
        self.width = ablation_width(sum(citable))
        sides = torch.tensor([positive, [not p for p in positive]])
        self.register_buffer("sides", torch.where(sides, 0.0, _EXCLUDED), persistent=False)
        count = len(counted)
        places, slopes = torch.tensor(citable).nonzero()[:, 0], torch.zeros(0)
        if self.shortlist:
            usual = torch.zeros(1, len(head.embedding_scale.mean))
            odds = self._odds(head.varied(usual, torch.eye(count + 1)[:, :count]))
            slopes = (odds[:-1] - odds[-1]).clamp(min=0)[places]
        baselines = head.scaled(torch.zeros(count)) * torch.tensor(counted)
        arrays = {"baselines": baselines, "citable": places, "slopes": slopes}
        for name, array in arrays.items():
            self.register_buffer(name, array, persistent=False)

    def forward(
        self, head: Head, embedding: Tensor, features: Tensor, headed: Tensor, logits: Tensor
    ) -> Tensor:
        """[posts, width]. `headed` are the head's logits, and `logits` add the wording term's."""
        wording = (logits - headed)[:, None]
        e = head.embedding_scale(embedding)[:, None]
        chosen = []
        if self.baselines.numel():
            f = head.scaled(features)[:, None]
            variants = [self.baselines.expand_as(f)]  # each [posts, variants, features]
            if self.shortlist:
                excess = (f[:, 0, self.citable] - self.baselines[self.citable]).clamp(min=0)
                ranked = (excess * self.slopes).topk(self.shortlist).indices
                best, taken = self.citable[ranked], (excess * (self.slopes > 0)).gather(1, ranked)
                copies = f.expand(-1, self.shortlist, -1)
                variants.append(copies.scatter_add(2, best[..., None], -taken[..., None]))
                chosen.append(best.float())
            no_encoder = head.varied(torch.zeros_like(e[:1]), f)
            fewer_features = head.varied(e, torch.cat(variants, 1))
        else:
            fewer_features = headed[:, None]
            no_encoder = head(head.embedding_scale.mean[None], features).expand_as(fewer_features)
        without = torch.cat([no_encoder + wording, headed[:, None], fewer_features + wording], 1)
        return torch.cat([self._odds(logits)[:, None] - self._odds(without), *chosen], 1)

    def _odds(self, logits: Tensor) -> Tensor:
        sides = (logits.unsqueeze(-2) + self.sides).logsumexp(-1)
        return sides[..., 0] - sides[..., 1]
