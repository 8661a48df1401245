"""The layers that tuning changes, run by the `adapters` model over the cached ones below."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import dropout

from misinfo_model.engines.packing import Pack
from misinfo_model.network.attention import FOR_ANY_SHAPE
from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.network.pooling import blank_emphasis, pool
from misinfo_model.text.windows import WINDOW, Ints, Windows, ranges, starts_of
from misinfo_train import frozen
from misinfo_train.recipes import adapter_model
from misinfo_train.recipes.frozen_linear import prepare_frozen_weights
from misinfo_train.recipes.learner import Material

_STEP_TOKENS = {"cpu": 384, "cuda": 8192}
"""Padded tokens in one forward pass. A batch takes several, which changes no gradient."""


@dataclass(frozen=True)
class Part:
    """Rows of like length that are few enough for one pass."""

    places: Ints  # [rows] among those that were asked for
    windows: Windows
    tokens: Ints  # [tokens] where each lies in the corpus


class UpperLayers:
    def __init__(self, design: Design, dropout: float, material: Material) -> None:
        self._design, self._dropout = design, dropout
        spec = frozen.hardware()
        self.device = spec.device
        # Not fp16 on a GPU, whose gradients would need loss scaling.
        self._bf16 = spec.precision == "bf16" or (
            spec.device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        self._windows = material.corpus.windows
        self._starts, self._counts = starts_of(self._windows.sizes), self._windows.counts
        self._states = frozen.token_states(
            material.backbone, design.frozen_depth, self._windows, material.progress, material.keep
        )
        self.width: int = self._states.shape[1]
        self._model = adapter_model.load_with_adapters(
            material.backbone, design.adapter_layers, dropout
        )
        adapter_model.keep_layers(self._model, design.frozen_depth + 1, design.depth)
        self._model.to(self.device)
        prepare_frozen_weights(self._model, torch.bfloat16 if self._bf16 else torch.float32)

    def use(self, branch: Branch, training: bool, skipped: int = 0) -> None:
        """Run this branch's adapters, but for those of the first `skipped` layers."""
        adapter_model.share_adapters(self._model, branch)
        adapter_model.skip_adapters(self._model, skipped)
        self._model.train(training)
        branch.train(training)

    def parts(self, rows: Ints, seed: int | None = None) -> Iterator[Part]:
        """With a seed, each row is read for one window: that of a token drawn at random."""
        counts, starts, sizes = self._counts[rows], self._starts[rows], self._windows.sizes[rows]
        if seed is not None:
            skipped = np.random.default_rng(seed).integers(sizes) // WINDOW * WINDOW
            counts, starts = np.ones_like(counts), starts + skipped
            sizes = np.minimum(sizes - skipped, WINDOW)
        order = np.argsort(-sizes, kind="stable")
        while len(order):
            room = _STEP_TOKENS[self.device] // min(sizes[order[0]], WINDOW)  # windows
            taken = max(1, int(np.searchsorted(np.cumsum(counts[order[:room]]), room, "right")))
            places, order = order[:taken], order[taken:]
            tokens = ranges(starts[places], sizes[places])
            yield Part(places, Windows(self._windows.ids[tokens], sizes[places]), tokens)

    def embed(self, part: Part) -> Tensor:
        design, pack = self._design, Pack.of(part.windows)
        cached = self._states[part.tokens[pack.places]]
        arrays = (cached, pack.filled_cells(), pack.positions, pack.owners, pack.sizes)
        below, filled, positions, owners, sizes = (
            torch.from_numpy(array).to(self.device) for array in arrays
        )
        padded = torch.zeros(*filled.shape, self.width, device=self.device)
        padded[filled] = dropout(below.float(), self._dropout, self._model.training)
        first = design.frozen_depth + 1
        # On a CPU, the fused attention's backward pass is slower than the plain one's.
        plainly = self.device == "cpu" and torch.is_grad_enabled()
        with (
            torch.autocast(self.device, torch.bfloat16, enabled=self._bf16),
            sdpa_kernel(SDPBackend.MATH if plainly else FOR_ANY_SHAPE),
        ):
            states = adapter_model.upper_states(self._model, padded, filled, first, design.depth)
        pooled = [states[n - first][filled] for n in design.pooled_layers]
        return pool(pooled, owners, sizes, blank_emphasis(positions) if design.prompted else None)
