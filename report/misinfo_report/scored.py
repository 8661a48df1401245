"""One model's scores beside the labels, and the figures that those labels can bear."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from misinfo_report.bootstrap import Array, Mask
from misinfo_report.coverage import Labelling, Reach
from misinfo_report.figures import Decisions, Figures, measure


@dataclass(frozen=True)
class Scored:
    scores: Array  # [posts]
    flagged: Mask  # [posts]
    labelling: Labelling
    is_positive: Mask  # [labelled posts]
    reach: Reach

    @cached_property
    def labelled_scores(self) -> Array:
        return self.scores[self.labelling.labelled]

    @cached_property
    def labelled_flags(self) -> Mask:
        return self.flagged[self.labelling.labelled]

    @cached_property
    def weights(self) -> Array:
        given = self.labelling.weights
        return np.ones(len(self.is_positive)) if given is None else given

    def allowed(self, figures: Figures, is_within_flags: bool = True) -> Figures:
        if self.reach == Reach.ALL:
            return figures
        return figures.withholding(but_precision=self.reach == Reach.FLAGS and is_within_flags)

    def flag_rate(self, flags: int, posts: int, figures: Figures | None) -> float | None:
        if not self.labelling.is_only_a_sample:
            return flags / max(posts, 1)
        return figures.flag_rate.value if figures and figures.flag_rate else None

    def at(self, threshold: float, prevalence: float) -> Figures:
        flags = self.labelled_scores >= threshold
        decisions = Decisions.of_flags(self.is_positive, flags, self.labelling.weights)
        is_within_flags = not (~self.flagged & (self.scores >= threshold)).any()
        return self.allowed(measure(decisions, prevalence), is_within_flags)

    def among(self, posts: Mask) -> Figures:
        rows, weights = posts[self.labelling.labelled], self.labelling.weights
        decisions = Decisions.of_flags(
            self.is_positive[rows],
            self.labelled_flags[rows],
            None if weights is None else weights[rows],
        )
        return self.allowed(measure(decisions, is_subset=True))
