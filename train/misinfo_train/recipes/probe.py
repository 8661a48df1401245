"""A closed-form head over frozen middle layers and the features, for very few labels."""

from dataclasses import dataclass, replace

import numpy as np
import torch

from misinfo_model.network.design import Design
from misinfo_model.network.fused import Branch
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train import frozen
from misinfo_train.evasion.dilution import DILUTION_WEIGHT, dilutions
from misinfo_train.recipes.everyday import everyday_centre
from misinfo_train.recipes.learner import Fit, Material, Unlabelled, fit_scale
from misinfo_train.recipes.ridge import Problem, inputs, install
from misinfo_train.recipes.unlabelled import Stream, solve_with_stream
from misinfo_train.selection import select_features

_PARTS = 5
_NOISE_SAMPLE = 200  # rows


@dataclass(frozen=True)
class Probing:
    design: Design
    folds: int = 10
    reads_stream: bool = True

    def learner(self, material: Material) -> Prober:
        return Prober(self.design, material)


class Prober:
    firmness = 1.0
    """A factor on the ridge's penalty."""

    def __init__(self, design: Design, material: Material) -> None:
        self._design, self._material = design, material
        windows, labelled = material.corpus.windows, len(material.targets)

        def embed(rows: slice, parts: int) -> tuple[Floats, Floats]:
            return frozen.embeddings(
                material.backbone, design, windows[rows], parts, material.progress, material.keep
            )

        # A post's stretches share its label, so how they differ from it is no evidence of one.
        self.embeddings, self._noise = embed(slice(labelled), _PARTS)
        self._dilutions = dilutions(material.backbone, design, material.progress)
        if labelled < len(windows.sizes):
            self.embeddings = np.vstack([self.embeddings, embed(slice(labelled, None), 0)[0]])

    def fit(
        self, rows: Ints, validation: Ints | None = None, stream: Unlabelled | None = None
    ) -> Fit:
        material, labels = self._material, self._material.labels
        targets, features = self._material.targets[rows], self._material.corpus.features[rows]
        columns = select_features(features, targets)
        branch = Branch(self._design, self.embeddings.shape[1], len(columns), labels)
        head, equal = branch.head, np.full(labels, 1 / labels)
        fit_scale(head.feature_scale, features[:, columns])
        noise = np.concatenate(self._noise[rows[:: 1 + len(rows) // _NOISE_SAMPLE]])
        problem = Problem.of(head, self.embeddings[rows], features[:, columns], targets, equal)
        problem = replace(problem, penalty=self.firmness * problem.penalty)
        problem = problem.with_noise(noise).with_noise(self._dilutions, DILUTION_WEIGHT)
        if stream is None:
            install(head, problem.solve())
        else:
            posts = inputs(head, *self._read(stream.rows, columns))
            everyday = everyday_centre(material.backbone, self._design, material.progress)
            sorted_out = Stream.beside(problem, posts, everyday, stream.positive)
            install(head, solve_with_stream(problem, sorted_out))
        return Fit(branch, columns, equal, rows, rows[:0], np.empty((0, labels), np.float32))

    @torch.no_grad()
    def logits(self, fit: Fit, rows: Ints) -> Floats:
        logits: Floats = fit.branch.head(
            *map(torch.from_numpy, self._read(rows, fit.columns))
        ).numpy()
        return logits

    def _read(self, rows: Ints, columns: Ints) -> tuple[Floats, Floats]:
        return self.embeddings[rows], self._material.corpus.features[np.ix_(rows, columns)]
