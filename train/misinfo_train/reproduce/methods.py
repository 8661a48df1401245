"""The ways to learn that are compared, each giving scores and labels for a trial's test rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from rich.progress import Progress
from scipy.special import softmax

from misinfo_model.decision import apply_threshold
from misinfo_model.features.compiler import current_table
from misinfo_model.features.feature import Family
from misinfo_model.network.backbone import Backbone
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train.comparison.baseline import Baseline
from misinfo_train.corpus import Corpus
from misinfo_train.deciding import Lesson, fit_decider
from misinfo_train.recipes.catalogue import recipe_for
from misinfo_train.recipes.learner import Material, Recipe
from misinfo_train.recipes.names import RecipeName
from misinfo_train.reproduce.plan import Contender, Experiment, Plan
from misinfo_train.reproduce.protocols import Trial
from misinfo_train.reproduce.tasks import Task
from misinfo_train.splits import group_numbers


@dataclass(frozen=True)
class Method:
    contender: Contender
    families: tuple[Family, ...] = tuple(Family)
    uses_unlabelled: bool = False

    def __str__(self) -> str:
        if self.uses_unlabelled:
            return f"{self.contender}, unlabelled"
        if len(self.families) == len(Family):
            return self.contender
        return f"{self.contender}, " + (
            f"{self.families[0]} only" if self.families else "no features"
        )


def methods(plan: Plan, experiment: Experiment) -> Iterator[Method]:
    for contender in dict.fromkeys(plan.contenders):
        yield Method(contender)
        if contender == Contender.BEST and experiment.few_shot:
            yield Method(contender, uses_unlabelled=True)
        if plan.ablation and contender in (Contender.BEST, Contender.ADAPTER_F):
            yield Method(contender, ())
            yield from (Method(contender, (family,)) for family in Family)


@dataclass(frozen=True)
class Bench:
    """One method on one task. Nothing is encoded until a trial has to be run."""

    method: Method
    task: Task
    chatter: list[str]
    few_shot: bool
    backbone: Backbone
    keep: Path
    progress: Progress

    def recipe(self, trial: Trial) -> Recipe | None:
        if self.method.contender == Contender.TFIDF:
            return None
        layers = self.backbone.shape().num_hidden_layers
        texts = [self.task.rows[row].text for row in trial.training]
        return recipe_for(RecipeName(self.method.contender), self.few_shot, layers, texts)

    def run(self, trial: Trial, seed: int) -> tuple[Floats, Ints]:
        """Each test row's score and label."""
        probabilities, threshold = self._probabilities(trial, seed)
        scores, _, labels = apply_threshold(probabilities, self.task.positive, threshold)
        return scores.astype(np.float32), labels

    def _probabilities(self, trial: Trial, seed: int) -> tuple[Floats, float]:
        recipe = self.recipe(trial)
        if recipe is None:
            rows = np.append(trial.training, () if trial.validation is None else trial.validation)
            rows = rows.astype(np.int64)
            return self._baseline.probabilities(rows, self.task.targets[rows], trial.test), 0.5
        material = replace(self._material, seed=seed)
        learner = recipe.learner(material)
        if self.method.contender != Contender.BEST:  # the paper takes its network at its word
            fit = learner.fit(trial.training, trial.validation)
            return softmax(learner.logits(fit, trial.test), axis=1), 0.5
        lesson = Lesson(
            training=trial.training,
            validation=trial.validation,
            unlabelled=trial.unlabelled if self.method.uses_unlabelled else None,
            positive=self.task.positive,
            few_shot=self.few_shot,
            folds=recipe.folds,
        )
        decider = fit_decider(learner, material, lesson)
        logits = learner.logits(decider.fit, trial.test)
        return decider.calibration.probabilities(logits), decider.threshold

    @cached_property
    def _baseline(self) -> Baseline:
        return Baseline(self.task.texts + self.chatter)

    @cached_property
    def _material(self) -> Material:
        table, task, every_row = current_table(), self.task, np.arange(len(self.task.rows))
        recipe = self.recipe(Trial(every_row, every_row))  # every trial's has the same windows
        assert recipe is not None
        corpus = Corpus.for_design(task.texts + self.chatter, self.backbone, recipe.design)
        # A feature that never varies is never selected.
        corpus.features[:, [f.family not in self.method.families for f in table.features]] = 0
        groups, labels = group_numbers(task.rows, named=False), len(task.positive)
        return Material(
            self.backbone, corpus, task.targets, groups, labels, 0, self.progress, self.keep
        )
