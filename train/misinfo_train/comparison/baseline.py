"""The plain TF-IDF model that any other has to beat."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import hstack
from sklearn.linear_model import LogisticRegression

from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train.comparison.grams import WORD_OR_MARK, Grams


class Baseline:
    """Word and character n-grams under class-balanced logistic regression."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._grams = (
            Grams.count(texts, token_pattern=WORD_OR_MARK, ngram_range=(1, 2)),
            Grams.count(texts, analyzer="char_wb", ngram_range=(2, 4), lowercase=False),
        )

    def probabilities(self, fitted: Ints, targets: Ints, wanted: Ints) -> Floats:
        """[wanted, labels], fitted on the texts numbered `fitted`, whose labels are `targets`."""
        blocks = [grams.tfidf(fitted, wanted, damped=True) for grams in self._grams]
        known, new = (hstack(side, format="csr") for side in zip(*blocks, strict=True))
        model = LogisticRegression(alpha=0.05, class_weight="balanced", max_iter=300)
        model.fit(known, targets)
        return np.asarray(model.predict_proba(new), np.float32)

    def predict(self, fitted: Ints, targets: Ints, wanted: Ints) -> Ints:
        likeliest = self.probabilities(fitted, targets, wanted).argmax(1)
        return np.asarray(np.unique(targets)[likeliest], np.int64)
