"""The whole network: one encoder, and a branch of adapters and a head for each task."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from misinfo_model.network.ablation import Ablation
from misinfo_model.network.attention import Attention
from misinfo_model.network.design import Design
from misinfo_model.network.encoder import Adapter, Encoder
from misinfo_model.network.heads import FusionHead, Head
from misinfo_model.network.pooling import blank_emphasis, pool
from misinfo_model.network.wording import Wording


class Branch(nn.Module):
    """Everything that training fits for one task."""

    def __init__(self, design: Design, width: int, features: int, labels: int) -> None:
        super().__init__()
        self.design = design
        self.features = features
        self.labels = labels
        self.adapters = nn.ModuleDict({str(n): Adapter(width) for n in design.adapter_layers})
        self.head = {"linear": Head, "fusion": FusionHead}[design.head](width, features, labels)
        self.wording = Wording(design.wording_buckets, labels) if design.wording_buckets else None
        self.ablation: Ablation | None = None

    @property
    def outputs(self) -> int:
        """Columns in its result: the labels' probabilities, and then any ablation's."""
        return self.labels + (self.ablation.width if self.ablation else 0)

    def adapter(self, layer: int) -> nn.Module | None:
        return self.adapters[str(layer)] if layer in self.design.adapter_layers else None


class Network(nn.Module):
    """Tasks share every layer below their first adapter."""

    def __init__(self, encoder: Encoder, branches: Sequence[Branch]) -> None:
        super().__init__()
        self.encoder = encoder
        self.branches = list(branches)
        self.registered = nn.ModuleList(branches)
        for branch in branches:
            branch.to(encoder.words.device).adapters.to(encoder.words.dtype)
        self.requires_grad_(False).eval()

    def forward(
        self,
        ids: Tensor,  # [tokens]
        positions: Tensor,  # [tokens] within the window
        owners: Tensor,  # [tokens] the post that each belongs to
        sizes: Tensor,  # [posts] tokens in each
        features: Tensor,  # [posts, every branch's features side by side]
        attend: Attention,
    ) -> list[Tensor]:
        """For each branch, [posts, its outputs]."""
        shared = [self.encoder.embed(ids, positions)]  # by layer number
        results = []
        column = 0
        for branch in self.branches:
            design = branch.design
            for layer in self.encoder.layers[len(shared) - 1 : design.frozen_depth]:
                shared.append(layer(shared[-1], attend, None))
            states = shared[: design.frozen_depth + 1]
            for layer in self.encoder.layers[design.frozen_depth : design.depth]:
                states.append(layer(states[-1], attend, branch.adapter(len(states))))
            emphasis = blank_emphasis(positions) if design.prompted else None
            embedding = pool([states[n] for n in design.pooled_layers], owners, sizes, emphasis)
            own = features[:, column : column + branch.features]
            logits = headed = branch.head(embedding, own)
            if branch.wording is not None:
                logits = logits + branch.wording(ids, positions, owners, sizes)
            result = logits.softmax(1)
            if branch.ablation:
                effects = branch.ablation(branch.head, embedding, own, headed, logits)
                result = torch.cat([result, effects], 1)
            results.append(result)
            column += branch.features
        return results
