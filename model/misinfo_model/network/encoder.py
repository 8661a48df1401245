"""BERT and RoBERTa over packed, unpadded tokens, with Pfeiffer adapters."""

from typing import Self

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm, relu

from misinfo_model.errors import InputError
from misinfo_model.network.attention import Attention
from misinfo_model.network.backbone import WEIGHTS, Backbone, Shape
from misinfo_model.text.windows import WINDOW

ADAPTER_REDUCTION = 16


class Adapter(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.down = nn.Linear(width, width // ADAPTER_REDUCTION)
        self.up = nn.Linear(width // ADAPTER_REDUCTION, width)

    def forward(self, x: Tensor) -> Tensor:
        change: Tensor = self.up(relu(self.down(x)))
        return change


class GeluLinear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        return gelu(super().forward(x))


class ResidualNorm(nn.Module):
    """Adds a sublayer's change to its input, lets an adapter add its own, and normalises."""

    def __init__(self, width: int, eps: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(width))
        self.bias = nn.Parameter(torch.zeros(width))
        self.eps = eps

    def forward(self, x: Tensor, change: Tensor, adapter: Adapter | None = None) -> Tensor:
        x = x + change
        if adapter is not None:
            x = x + adapter(self._normalise(x))
        return self._normalise(x)

    def _normalise(self, x: Tensor) -> Tensor:
        return layer_norm(x, self.weight.shape, self.weight, self.bias, self.eps)


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.split = (3, heads, width // heads)

    def forward(self, qkv: Tensor, attend: Attention) -> Tensor:
        return attend(qkv.view(-1, *self.split)).flatten(1)  # [tokens, width]


class Layer(nn.Module):
    """Each part is one step that an engine may replace with a faster equal."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        width = shape.hidden_size
        self.qkv = nn.Linear(width, 3 * width)
        self.attention = SelfAttention(width, shape.num_attention_heads)
        self.mix = nn.Linear(width, width)
        self.attention_norm = ResidualNorm(width, shape.layer_norm_eps)
        self.up = GeluLinear(width, shape.intermediate_size)
        self.down = nn.Linear(shape.intermediate_size, width)
        self.output_norm = ResidualNorm(width, shape.layer_norm_eps)

    def forward(self, x: Tensor, attend: Attention, adapter: Adapter | None) -> Tensor:
        x = self.attention_norm(x, self.mix(self.attention(self.qkv(x), attend)))
        output: Tensor = self.output_norm(x, self.down(self.up(x)), adapter)
        return output


_LAYER_SOURCES = {
    "qkv": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "attention_norm": ("attention.output.LayerNorm",),
    "up": ("intermediate.dense",),
    "down": ("output.dense",),
    "output_norm": ("output.LayerNorm",),
}


class Encoder(nn.Module):
    """A backbone's embeddings and its lowest `depth` layers."""

    def __init__(self, shape: Shape, depth: int) -> None:
        super().__init__()
        self.shape = shape
        self.words = nn.Parameter(torch.empty(shape.vocab_size, shape.hidden_size))
        self.positions = nn.Parameter(torch.empty(WINDOW, shape.hidden_size))
        self.norm = nn.LayerNorm(shape.hidden_size, shape.layer_norm_eps)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(depth))

    def embed(self, ids: Tensor, positions: Tensor) -> Tensor:
        x: Tensor = self.norm(self.words[ids] + self.positions[positions])
        return x

    @classmethod
    def load(cls, backbone: Backbone, depth: int, device: str, dtype: torch.dtype) -> Self:
        shape = backbone.shape()
        with torch.device("meta"):
            encoder = cls(shape, depth)
        path = backbone.file(WEIGHTS)
        try:
            weights = _read_weights(str(path), shape, depth, dtype)
            encoder.load_state_dict(weights, assign=True)
        except (SafetensorError, KeyError, RuntimeError) as error:
            raise InputError(
                f"{path} does not hold the weights that its config.json describes: "
                "delete it and download the backbone again"
            ) from error
        return encoder.requires_grad_(False).to(device).eval()


def _read_weights(path: str, shape: Shape, depth: int, dtype: torch.dtype) -> dict[str, Tensor]:
    """Copies, since what safetensors gives is mapped, and would change with the file."""
    with safe_open(path, "pt") as checkpoint:
        stored = {_plain_name(name): name for name in checkpoint.keys()}  # noqa: SIM118

        def read(name: str) -> Tensor:
            tensor: Tensor = checkpoint.get_tensor(stored[name])
            return tensor

        positions = read("embeddings.position_embeddings.weight")[shape.first_position :][:WINDOW]
        # A post is one segment, so the first segment's embedding is folded into every position.
        segment = read("embeddings.token_type_embeddings.weight")[0]
        weights = {
            "words": read("embeddings.word_embeddings.weight").to(dtype, copy=True),
            "positions": (positions.float() + segment).to(dtype),
        }
        for kind in ("weight", "bias"):
            weights[f"norm.{kind}"] = read(f"embeddings.LayerNorm.{kind}").to(dtype, copy=True)
            for index in range(depth):
                for name, sources in _LAYER_SOURCES.items():
                    parts = [read(f"encoder.layer.{index}.{source}.{kind}") for source in sources]
                    weights[f"layers.{index}.{name}.{kind}"] = torch.cat(parts).to(dtype)
    return weights


def _plain_name(name: str) -> str:
    """Checkpoints differ in their prefix, and the first BERTs in what they call a norm's parts."""
    name = name.removeprefix("bert.").removeprefix("roberta.")
    return name.replace("LayerNorm.gamma", "LayerNorm.weight").replace(
        "LayerNorm.beta", "LayerNorm.bias"
    )
