"""Adapters and the fusion head, tuned by gradient descent over cached frozen layers."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout

from misinfo_model.engines.packing import Pack
from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.network.heads import pool
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import WINDOW, Ints
from misinfo_train import frozen
from misinfo_train.recipes import adapter_model
from misinfo_train.recipes.learner import Fit, Material, fit_scale
from misinfo_train.recipes.ridge import fit_ridge
from misinfo_train.selection import select_features
from misinfo_train.splits import set_aside

_PROBE_ROWS = 1024
_STEP_TOKENS = {"cpu": 640, "cuda": 8192}
"""Padded tokens in one forward pass. A batch takes several, which changes no gradient."""


@dataclass(frozen=True, kw_only=True)
class Tuning:
    design: Design
    use_features: bool
    epochs: int
    patience: int
    batch_size: int
    learning_rate: float
    head_learning_rate: float
    decay: bool
    """Warm the learning rate up, and then lower it in a straight line to zero."""
    start_as_probe: bool
    """Start from a closed-form head over the untuned layers, not from random weights."""
    dropout: float
    """In the backbone."""
    adapter_drop: int
    """Each step skips the adapters of up to this many first layers."""
    validation_share: float
    folds: int = 5

    def learner(self, material: Material) -> "Tuner":
        return Tuner(self, material)


class Tuner:
    def __init__(self, recipe: Tuning, material: Material) -> None:
        self._recipe, self._material = recipe, material
        design = recipe.design
        spec = frozen.hardware()
        self._device = spec.device
        # Not fp16 on a GPU, whose gradients would need loss scaling.
        self._bf16 = spec.precision == "bf16" or (
            spec.device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        )
        self._windows = material.corpus.windows
        self._states = frozen.token_states(
            material.backbone, design.frozen_depth, self._windows, material.progress
        )
        self._model = adapter_model.load_with_adapters(
            material.backbone, design.adapter_layers, recipe.dropout
        )
        if self._bf16:
            adapter_model.narrow_frozen_weights(self._model, torch.bfloat16)
        self._model.encoder.layer[design.frozen_depth : design.depth].to(self._device)

    def fit(self, rows: Ints, validation: Ints | None = None) -> Fit:
        recipe, material = self._recipe, self._material
        rng = np.random.default_rng(material.seed)
        torch.manual_seed(material.seed)
        if validation is None:
            count = round(recipe.validation_share * len(rows))
            kept, aside = set_aside(material.targets[rows], material.groups[rows], count, rng)
            rows, validation = rows[kept], rows[aside]
        fit = self._untrained(rows, validation)
        if recipe.start_as_probe:
            self._start_as_probe(fit, rng.permutation(rows)[:_PROBE_ROWS])
        self._train(fit, rng)
        return fit

    @torch.no_grad()
    def logits(self, fit: Fit, rows: Ints) -> Floats:
        self._use(fit, training=False)
        logits = np.empty((len(rows), self._material.labels), np.float32)
        for part in self._parts(rows):
            logits[part] = self._forward(fit, rows[part]).cpu().numpy()
        return logits

    def _untrained(self, rows: Ints, validation: Ints) -> Fit:
        recipe, material = self._recipe, self._material
        features, targets = material.corpus.features[rows], material.targets[rows]
        columns = select_features(features, targets) if recipe.use_features else rows[:0]
        branch = Branch(recipe.design, self._states.shape[1], len(columns), material.labels)
        fit_scale(branch.head.feature_scale, features[:, columns])
        for module in branch.adapters.modules():  # as `adapters` starts them
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.02)
                nn.init.zeros_(module.bias)
        shares = np.bincount(targets) / len(targets)
        return Fit(branch.to(self._device), columns, shares, rows, validation)

    @torch.no_grad()
    def _start_as_probe(self, fit: Fit, rows: Ints) -> None:
        """With silent adapters, an even gate and an identity in `dense`, it is all but linear."""
        head = fit.branch.head
        for name, parameter in fit.branch.named_parameters():
            if ".up." in name or name.startswith(("head.gate.", "head.dense.")):
                parameter.zero_()
        head.get_parameter("dense.weight").fill_diagonal_(1)
        self._use(fit, training=False)
        parts = [rows[part] for part in self._parts(rows)]
        embeddings = torch.cat([self._embed(part) for part in parts]).cpu().numpy()
        rows = np.concatenate(parts)
        features = self._material.corpus.features[np.ix_(rows, fit.columns)]
        fit_ridge(head, embeddings, features, self._material.targets[rows], fit.shares)

    def _train(self, fit: Fit, rng: np.random.Generator) -> None:
        recipe, progress = self._recipe, self._material.progress
        per_epoch = math.ceil(len(fit.fitted) / recipe.batch_size)
        steps = recipe.epochs * per_epoch
        parameters = [
            {"params": fit.branch.adapters.parameters(), "lr": recipe.learning_rate},
            {"params": fit.branch.head.parameters(), "lr": recipe.head_learning_rate},
        ]
        optimiser = torch.optim.Adam(parameters, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimiser,
            lambda step: min((step + 1) / (0.06 * steps), 1 - step / steps) if recipe.decay else 1,
        )
        bar = progress.add_task("tuning adapters", total=steps)
        best, best_epoch, best_weights = (-math.inf, -math.inf), 0, None
        for epoch in range(1, recipe.epochs + 1):
            self._use(fit, training=True)
            for batch in np.array_split(rng.permutation(fit.fitted), per_epoch):
                adapter_model.skip_adapters(self._model, int(rng.integers(recipe.adapter_drop + 1)))
                self._add_gradients(fit, batch)
                nn.utils.clip_grad_norm_(fit.branch.parameters(), 1.0)
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
                progress.advance(bar)
            if not len(fit.validation):
                continue
            if (quality := self._quality(fit)) > best:
                best, best_epoch = quality, epoch
                best_weights = copy.deepcopy(fit.branch.state_dict())
            status = f"epoch {epoch}, validation macro-F1 {100 * quality[0]:.1f}"
            progress.update(bar, description=f"tuning adapters: {status}")
            if epoch - best_epoch >= recipe.patience:
                break
        progress.update(bar, completed=steps)
        if best_weights is not None:
            fit.branch.load_state_dict(best_weights)

    def _add_gradients(self, fit: Fit, batch: Ints) -> None:
        for part in self._parts(batch):
            truth = torch.from_numpy(self._material.targets[batch[part]]).to(self._device)
            loss = cross_entropy(self._forward(fit, batch[part]), truth, reduction="sum")
            (loss / len(batch)).backward()

    def _quality(self, fit: Fit) -> tuple[float, float]:
        """Macro-F1 on the validation rows, and their loss to break its ties."""
        logits = torch.from_numpy(self.logits(fit, fit.validation))
        truth = self._material.targets[fit.validation]
        f1 = f1_score(truth, logits.argmax(1), average="macro", zero_division=0)
        return float(f1), -float(cross_entropy(logits, torch.from_numpy(truth)))

    def _use(self, fit: Fit, training: bool) -> None:
        adapter_model.share_adapters(self._model, fit.branch)
        adapter_model.skip_adapters(self._model, 0)
        self._model.train(training)
        fit.branch.train(training)

    def _parts(self, rows: Ints) -> Iterator[Ints]:
        """Places in `rows`, in parts of like length that are small enough for one pass."""
        sizes, counts = self._windows.sizes[rows], self._windows.counts[rows]
        order = np.argsort(-sizes, kind="stable")
        while len(order):
            room = _STEP_TOKENS[self._device] // min(sizes[order[0]], WINDOW)  # windows
            taken = max(1, int(np.searchsorted(np.cumsum(counts[order[:room]]), room, "right")))
            yield order[:taken]
            order = order[taken:]

    def _forward(self, fit: Fit, rows: Ints) -> Tensor:
        features = torch.from_numpy(self._material.corpus.features[np.ix_(rows, fit.columns)])
        logits: Tensor = fit.branch.head(self._embed(rows), features.to(self._device))
        return logits

    def _embed(self, rows: Ints) -> Tensor:
        design = self._recipe.design
        pack = Pack.of(self._windows[rows])
        arrays = (
            self._states[self._windows.token_places(rows)[pack.places]],
            pack.filled_cells(),
            pack.owners,
            pack.sizes,
        )
        cached, filled, owners, sizes = (
            torch.from_numpy(array).to(self._device) for array in arrays
        )
        padded = torch.zeros(*filled.shape, cached.shape[1], device=self._device)
        padded[filled] = dropout(cached.float(), self._recipe.dropout, self._model.training)
        first = design.frozen_depth + 1
        with torch.autocast(self._device, torch.bfloat16, enabled=self._bf16):
            states = adapter_model.upper_states(self._model, padded, filled, first, design.depth)
        return pool([states[n - first][filled] for n in design.pooled_layers], owners, sizes)
