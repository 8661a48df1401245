"""Which posts name a group, and how their scores move when they name another."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest
from random import Random

import numpy as np
from rich.progress import Progress

from misinfo_model.classifier import Classifier
from misinfo_model.text.reading import readable
from misinfo_report.bootstrap import Mask
from misinfo_report.trials import Swaps
from misinfo_train.fairness.terms import TermSet, term_sets
from misinfo_train.scoring import score_texts

_MOST_TEXTS = 500
"""To score again. Never more than the file has, unless it is tiny."""
_FEWEST_TEXTS = 100


class Mentions:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = readable(texts)[0]
        self._found: dict[TermSet, list[tuple[int, str]]] = {terms: [] for terms in term_sets()}
        for row, text in enumerate(self._texts):
            lower = text.lower()
            for terms, found in self._found.items():
                may_have = any(term.lower() in lower for term in terms.terms)  # spares the pattern
                if may_have and (term := terms.first_in(text)):
                    found.append((row, term))

    def by_kind(self) -> dict[str, Mask]:
        masks = {terms.kind: np.zeros(len(self._texts), bool) for terms in self._found}
        for terms, found in self._found.items():
            masks[terms.kind][[row for row, _ in found]] = True
        return masks

    def swaps(self, classifier: Classifier, progress: Progress) -> list[Swaps]:
        """Each sampled post is scored with every term of its set."""
        sample = self._sample()
        texts = [
            terms.swapped(self._texts[row], old, new)
            for terms, found in sample.items()
            for row, old in found
            for new in terms.terms
        ]
        task = classifier.tasks[0].name
        judged = iter(score_texts(classifier, texts, "with a term swapped", progress))
        results = []
        for terms, found in sample.items():
            grid = [[next(judged) for _ in terms.terms] for _ in found]  # [posts, terms]
            scores = np.array([[j.scores.get(task, 0.0) for j in post] for post in grid])
            flags = np.array([[j.flagged for j in post] for post in grid])
            own = np.array([[term == old for term in terms.terms] for _, old in found])
            changes = np.abs(scores - scores[own][:, None])[~own]
            results.append(
                Swaps(
                    kind=terms.kind,
                    posts=len(found),
                    mean_change=float(changes.mean()),
                    largest_change=float(changes.max()),
                    flipped=float((flags != flags[own][:, None])[~own].mean()),
                    mean_scores=dict(zip(terms.terms, scores.mean(0).tolist(), strict=True)),
                )
            )
        return results

    def _sample(self) -> dict[TermSet, list[tuple[int, str]]]:
        """The sets take turns, so that a common one leaves room for the others."""
        room = min(_MOST_TEXTS, max(len(self._texts), _FEWEST_TEXTS))
        shuffled = [Random(0).sample(found, len(found)) for found in self._found.values()]
        sample = defaultdict(list)
        for turn in zip_longest(*shuffled):
            for terms, mention in zip(self._found, turn, strict=True):
                if mention and len(terms.terms) <= room:
                    sample[terms].append(mention)
                    room -= len(terms.terms)
        return sample
