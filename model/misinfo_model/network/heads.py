"""From a post's embedding and features to its class logits. Heads always compute in fp32."""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

_GATE_WIDTH = 64
_DROPOUT = 0.1
FEATURE_LIMIT = 4.0
"""Standard deviations. A feature that training rarely saw cannot decide a post alone."""


def _side_by_side(layer: nn.Linear, e: Tensor, f: Tensor) -> tuple[Tensor, Tensor]:
    """The layer's product with each half of its input, so that the halves can broadcast."""
    width = layer.in_features - f.shape[-1]
    return linear(e, layer.weight[:, :width]), linear(f, layer.weight[:, width:])


class Standardise(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.mean) / self.spread


class Head(nn.Module):
    """Scales both inputs, and ends in the linear layer that calibration is folded into."""

    def __init__(self, width: int, features: int, labels: int) -> None:
        super().__init__()
        self.embedding_scale = Standardise(width)
        self.feature_scale = Standardise(features)
        self.out = nn.Linear(width + features, labels)

    def hidden(self, embedding: Tensor, features: Tensor) -> Tensor:
        """What the last layer reads: here, simply both inputs side by side."""
        e = self.embedding_scale(embedding)
        if not self.feature_scale.mean.numel():
            return torch.as_tensor(e)
        return self.join(e, self.scaled(features))

    def scaled(self, features: Tensor) -> Tensor:
        f: Tensor = self.feature_scale(features).clamp(-FEATURE_LIMIT, FEATURE_LIMIT)
        return f

    def join(self, e: Tensor, f: Tensor) -> Tensor:
        return torch.cat([e, f], 1)

    def forward(self, embedding: Tensor, features: Tensor) -> Tensor:
        logits: Tensor = self.out(self.hidden(embedding, features))
        return logits

    def varied(self, e: Tensor, f: Tensor) -> Tensor:
        """`forward` on scaled inputs that broadcast: one embedding meets many sets of features."""
        from_e, from_f = _side_by_side(self.out, e, f)
        return from_e + from_f + self.out.bias


class FusionHead(Head):
    """AdapterF's head: a learned gate weighs the embedding against the features.

    With no features there is nothing to weigh, and it is AdapterV's head.
    """

    def __init__(self, width: int, features: int, labels: int) -> None:
        super().__init__(width, features, labels)
        if features:
            self.embedding_view, self.feature_view = (
                nn.Sequential(nn.Linear(size, _GATE_WIDTH), nn.LayerNorm(_GATE_WIDTH, 1e-12))
                for size in (width, features)
            )
            self.gate = nn.Linear(2 * _GATE_WIDTH, 2)
        self.dense = nn.Linear(width + features, width + features)
        self.dropout = nn.Dropout(_DROPOUT)

    def join(self, e: Tensor, f: Tensor) -> Tensor:
        views = torch.cat([self.embedding_view(e), self.feature_view(f)], 1)
        weights = self.gate(views).softmax(1)  # [posts, 2]
        return super().join(e * weights[:, :1], f * weights[:, 1:])

    def hidden(self, embedding: Tensor, features: Tensor) -> Tensor:
        fused = super().hidden(embedding, features)
        hidden: Tensor = self.dropout(self.dense(self.dropout(fused)).tanh())
        return hidden

    def varied(self, e: Tensor, f: Tensor) -> Tensor:
        views = _side_by_side(self.gate, self.embedding_view(e), self.feature_view(f))
        weights = (views[0] + views[1] + self.gate.bias).softmax(-1)
        from_e, from_f = _side_by_side(self.dense, e, f)
        fused = from_e * weights[..., :1] + from_f * weights[..., 1:] + self.dense.bias
        logits: Tensor = self.out(fused.tanh())
        return logits
