"""The posts that a cascade learns from and is judged on, with the model's scores of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
from rich.progress import Progress

from misinfo_model.cascade.bounds import CONFIDENCE, FEWEST_FLAGS, TOLERANCE
from misinfo_model.classifier import Classifier
from misinfo_model.decision import scores_of
from misinfo_model.errors import InputError
from misinfo_model.folder.model import Model
from misinfo_model.prepared import Floats
from misinfo_model.text.reading import Reading
from misinfo_train.splits import copy_groups

_SLICE = 1024
_SAFE_FLAGS = FEWEST_FLAGS + 2 * math.sqrt(FEWEST_FLAGS)
"""What to aim for, since the count of flags among new posts is a matter of chance."""
_TOO_FEW = (
    f"too few posts to show, with {CONFIDENCE:.0%} confidence, that a first stage loses or adds "
    f"at most {TOLERANCE:.0%} of the flags. That takes {FEWEST_FLAGS} flags among held-out posts"
)


@dataclass(frozen=True)
class Posts:
    """Copies count once, so that none of a held-out post is fitted."""

    fitted: list[str]
    held_out: list[str]
    left_out: dict[str, int]
    is_limited: bool

    @classmethod
    def divide(cls, texts: Sequence[str], model: Model, limit: int, seed: int) -> Self:
        """Up to half are held out, from those that the model has not seen: it knows the others.

        `texts` are a sample of at most `limit`.
        """
        read: list[str] = []
        for start in range(0, len(texts), _SLICE):
            part = texts[start : start + _SLICE]
            reading = Reading.of(part)
            read += compress(part, ~(reading.blank | reading.foreign(model.manifest.languages)))
        firsts = np.unique(copy_groups(read), return_index=True)[1]
        chosen = np.random.default_rng(seed).permutation(firsts)
        unseen = chosen[~model.has_seen(read[n] for n in chosen)][: len(chosen) // 2]
        left_out = {"blank or foreign": len(texts) - len(read), "copies": len(read) - len(firsts)}
        posts = cls(
            fitted=[read[n] for n in chosen[~np.isin(chosen, unseen)].tolist()],
            held_out=[read[n] for n in unseen.tolist()],
            left_out={reason: count for reason, count in left_out.items() if count},
            is_limited=len(texts) == limit,
        )
        if len(unseen) < FEWEST_FLAGS:
            raise InputError(
                f"{_TOO_FEW}, and only {len(unseen):,} can be held out. {posts._remedy(0.5)} if "
                f"it flags half of them, or {_needed(0.02):,} if it flags 2%"
            )
        return posts

    def scored(
        self, model: Model, classifier: Classifier, progress: Progress
    ) -> tuple[Floats, Floats]:
        """The model's probabilities for the fitted posts, and for the held-out ones."""
        total = len(self.fitted) + len(self.held_out)
        bar = progress.add_task(f"scoring {total:,} posts", total=total)

        def probabilities(texts: list[str], start: int) -> Floats:
            prepared = classifier.prepare(texts[start : start + _SLICE], skip=False)
            found = classifier.run(prepared)
            classifier.decide(prepared, found)  # which refuses a score that is not a number
            progress.advance(bar, len(prepared))
            return found[model.manifest.task]

        held_out, flags, count = [], 0, 0
        for start in range(0, len(self.held_out), _SLICE):
            held_out.append(found := probabilities(self.held_out, start))
            flags += int(np.sum(scores_of(found, model.positive) >= model.manifest.threshold))
            count += len(found)
            # Scoring them all can take hours, so it stops once the rest cannot make up the number.
            best_rate = (math.sqrt(flags + 1) + 2) ** 2 / count
            if flags + best_rate * (len(self.held_out) - count) < FEWEST_FLAGS:
                raise InputError(
                    f"{_TOO_FEW}, which are {len(self.held_out):,}, and the model flags {flags:,} "
                    f"of the {count:,} scored. {self._remedy(max(flags, 1) / count)}"
                    + ("" if flags else ", or more")
                )
        fitted = [probabilities(self.fitted, n) for n in range(0, len(self.fitted), _SLICE)]
        return np.concatenate(fitted), np.concatenate(held_out)

    def _remedy(self, flag_rate: float) -> str:
        return (
            f"{'Raise --limit, and give' if self.is_limited else 'Give'} different posts that the "
            f"model was not trained on: about {_needed(flag_rate):,}"
        )


def _needed(flag_rate: float) -> int:
    return 100 * math.ceil(2 * _SAFE_FLAGS / flag_rate / 100)
