"""Adapters and the fusion head, tuned by gradient descent over cached frozen layers."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import f1_score
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train.frozen import repeatably
from misinfo_train.recipes.checkpoint import Checkpoint, Standing
from misinfo_train.recipes.everyday import everyday_centre
from misinfo_train.recipes.learner import Fit, Material, Unlabelled, fit_scale
from misinfo_train.recipes.ridge import Problem, inputs, install
from misinfo_train.recipes.unlabelled import Stream
from misinfo_train.recipes.upper_layers import Part, UpperLayers
from misinfo_train.recipes.wording import add_wording, wording_logits
from misinfo_train.selection import select_features
from misinfo_train.splits import set_aside
from misinfo_train.workspace import digest

_PROBE_ROWS = 2048
_WARM_UP_SHARE = 0.06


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

    @property
    def reads_stream(self) -> bool:
        return self.start_as_probe

    def learner(self, material: Material) -> Tuner:
        return Tuner(self, material)


class Tuner:
    def __init__(self, recipe: Tuning, material: Material) -> None:
        self._recipe, self._material = recipe, material
        self._upper = UpperLayers(recipe.design, recipe.dropout, material)

    @repeatably()
    def fit(
        self, rows: Ints, validation: Ints | None = None, stream: Unlabelled | None = None
    ) -> Fit:
        recipe, material = self._recipe, self._material
        torch.manual_seed(material.seed)
        if validation is None:
            count = round(recipe.validation_share * len(rows))
            rng = np.random.default_rng(material.seed)
            kept, aside = set_aside(material.targets[rows], material.groups[rows], count, rng)
            rows, validation = rows[kept], rows[aside]
        fit = self._untrained(rows, validation)
        taught, wanted = rows, np.eye(material.labels, dtype=np.float32)[material.targets[rows]]
        if recipe.start_as_probe:
            problem = self._start_as_probe(fit)
            if stream is not None:
                chatter, negatives = self._chatter(fit, problem, stream)
                taught, wanted = np.append(rows, chatter), np.vstack([wanted, negatives])
        logits = self._train(fit, taught, wanted)
        if fit.branch.wording is not None:
            logits = add_wording(fit, material, logits)
        fit.validation_logits[:] = logits
        return fit

    @repeatably()
    def logits(self, fit: Fit, rows: Ints) -> Floats:
        logits = self._head_logits(fit, rows)
        if fit.branch.wording is not None:
            logits += wording_logits(fit.branch.wording, self._material.corpus.windows[rows])
        return logits

    @torch.no_grad()
    def _head_logits(self, fit: Fit, rows: Ints) -> Floats:
        self._upper.use(fit.branch, training=False)
        logits = np.empty((len(rows), self._material.labels), np.float32)
        for part in self._upper.parts(rows):
            logits[part.places] = self._forward(fit, rows, part).cpu().numpy()
        return logits

    def _untrained(self, rows: Ints, validation: Ints) -> Fit:
        recipe, material = self._recipe, self._material
        features, targets = material.corpus.features[rows], material.targets[rows]
        columns = select_features(features, targets) if recipe.use_features else rows[:0]
        branch = Branch(recipe.design, self._upper.width, len(columns), material.labels)
        fit_scale(branch.head.feature_scale, features[:, columns])
        for module in branch.adapters.modules():  # as `adapters` starts them
            if isinstance(module, nn.Linear):
                nn.init.normal_(module.weight, std=0.02)
                nn.init.zeros_(module.bias)
        shares = np.bincount(targets) / len(targets)
        logits = np.empty((len(validation), material.labels), np.float32)
        return Fit(branch.to(self._upper.device), columns, shares, rows, validation, logits)

    @torch.no_grad()
    def _start_as_probe(self, fit: Fit) -> Problem:
        """With silent adapters, an even gate and an identity in `dense`, it is all but linear."""
        head, material = fit.branch.head, self._material
        for name, parameter in fit.branch.named_parameters():
            if ".up." in name or name.startswith(("head.gate.", "head.dense.")):
                parameter.zero_()
        head.get_parameter("dense.weight").fill_diagonal_(1)
        self._upper.use(fit.branch, training=False)
        rows = np.random.default_rng(material.seed).permutation(fit.fitted)[:_PROBE_ROWS]
        problem = Problem.of(head, *self._read(fit, rows), material.targets[rows], fit.shares)
        install(head, problem.solve())
        return problem

    def _chatter(self, fit: Fit, problem: Problem, stream: Unlabelled) -> tuple[Ints, Floats]:
        """The posts to learn as negatives, at most half as many as the rows, and their targets."""
        material = self._material
        everyday = everyday_centre(material.backbone, self._recipe.design, material.progress)
        posts = inputs(problem.head, *self._read(fit, stream.rows))
        sorted_out = Stream.beside(problem, posts, everyday, stream.positive)
        rows = stream.rows[sorted_out.chatter][: len(fit.fitted) // 2]
        return rows, np.tile(sorted_out.negative, (len(rows), 1))

    @torch.no_grad()
    def _read(self, fit: Fit, rows: Ints) -> tuple[Floats, Floats]:
        """The embedding of one window of each row, and its selected features."""
        embeddings = np.empty((len(rows), self._upper.width), np.float32)
        for part in self._upper.parts(rows, self._material.seed):
            embeddings[part.places] = self._upper.embed(part).cpu().numpy()
        return embeddings, self._material.corpus.features[np.ix_(rows, fit.columns)]

    def _train(self, fit: Fit, rows: Ints, wanted: Floats) -> Floats:
        """Leaves the best epoch's weights in the branch, and gives their validation logits.

        wanted: [rows, labels], the probabilities to learn.
        """
        recipe, progress, branch = self._recipe, self._material.progress, fit.branch
        per_epoch = math.ceil(len(rows) / recipe.batch_size)
        steps, patience = recipe.epochs * per_epoch, recipe.patience * per_epoch
        groups = [{"params": part.parameters()} for part in (branch.adapters, branch.head)]
        optimiser = torch.optim.Adam(groups, fused=True)
        checkpoint = Checkpoint(self._checkpoint_path(fit, rows, wanted), branch, optimiser)
        standing = checkpoint.restore()
        bar = progress.add_task("tuning adapters", total=steps, completed=standing.step)
        while standing.step < min(steps, standing.best_step + patience):
            # Each epoch and step has a seed of its own, so that a run can be taken up anywhere.
            epoch, taken = divmod(standing.step, per_epoch)
            order = np.random.default_rng([self._material.seed, epoch]).permutation(len(rows))
            for batch in np.array_split(order, per_epoch)[taken:]:
                checkpoint.save_if_due(standing)
                self._step(fit, optimiser, rows[batch], wanted[batch], standing.step, steps)
                standing.step += 1
                progress.advance(bar)
            f1 = self._validate(fit, standing)
            checkpoint.save_if_due(standing, now=True)
            status = f"epoch {epoch + 1}, validation macro-F1 {100 * f1:.1f}"
            progress.update(bar, description=f"tuning adapters: {status}")
        progress.remove_task(bar)
        assert standing.best_weights is not None and standing.best_logits is not None
        branch.load_state_dict(standing.best_weights)
        return standing.best_logits.numpy()

    def _step(
        self,
        fit: Fit,
        optimiser: torch.optim.Optimizer,
        batch: Ints,
        wanted: Floats,
        step: int,
        steps: int,
    ) -> None:
        recipe, material = self._recipe, self._material
        rng = np.random.default_rng([material.seed, step, 1])
        torch.manual_seed(seed := int(rng.integers(2**32)))
        self._upper.use(fit.branch, True, int(rng.integers(recipe.adapter_drop + 1)))
        for part in self._upper.parts(batch, seed):
            truth = torch.from_numpy(wanted[part.places]).to(self._upper.device)
            loss = cross_entropy(self._forward(fit, batch, part), truth, reduction="sum")
            (loss / len(batch)).backward()
        nn.utils.clip_grad_norm_(fit.branch.parameters(), 1.0)
        pace = min((step + 1) / (_WARM_UP_SHARE * steps), 1 - step / steps) if recipe.decay else 1
        rates = (recipe.learning_rate, recipe.head_learning_rate)
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * pace
        optimiser.step()
        optimiser.zero_grad()

    def _validate(self, fit: Fit, standing: Standing) -> float:
        """Records this epoch if it is the best so far, as each is where no row is set aside."""
        logits = torch.from_numpy(self._head_logits(fit, fit.validation))
        truth = self._material.targets[fit.validation]
        f1 = loss = 0.0
        if len(truth):
            f1 = float(f1_score(truth, logits.argmax(1), average="macro", zero_division=0))
            loss = float(cross_entropy(logits, torch.from_numpy(truth)))
        if (quality := (f1, -loss)) >= standing.best_quality:
            standing.best_step, standing.best_quality = standing.step, quality
            standing.best_weights = copy.deepcopy(fit.branch.state_dict())
            standing.best_logits = logits
        return f1

    def _forward(self, fit: Fit, rows: Ints, part: Part) -> Tensor:
        features = self._material.corpus.features[np.ix_(rows[part.places], fit.columns)]
        on_device = torch.from_numpy(features).to(self._upper.device)
        logits: Tensor = fit.branch.head(self._upper.embed(part), on_device)
        return logits

    def _checkpoint_path(self, fit: Fit, rows: Ints, wanted: Floats) -> Path | None:
        material = self._material
        if material.keep is None:
            return None
        used = np.append(rows, fit.validation)
        windows, features = material.corpus.windows[used], material.corpus.features[used]
        data = (windows.ids, windows.sizes, features, wanted, material.targets[fit.validation])
        run = (self._recipe, material.backbone, material.seed, self._upper.device)
        return material.keep / f"{digest(*run, *data)}.checkpoint"
