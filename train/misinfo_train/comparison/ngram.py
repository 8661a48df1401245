"""The second paper's classifiers over TF-IDF n-grams and stylometry."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight

from misinfo_model.text.reading import MAX_CHARACTERS
from misinfo_model.text.windows import Ints
from misinfo_train.comparison.entries import Entry, ModelName
from misinfo_train.comparison.grams import Grams
from misinfo_train.comparison.stylometry import Stylometry

_COMMONEST = {ModelName.BOOSTING: 5_000, ModelName.MLP: 5_000}
"""N-grams kept of each kind, for the classifiers whose time grows with every column."""
# As the Penn Treebank cuts them: "do n't", "dog 's".
_TAGGED = re.compile(r"\w+(?=n't\b)|n't\b|'(?:s|re|ve|ll|m|d)\b|\w+|[^\w\s]")


def tags_of(text: str) -> list[str]:
    """Penn Treebank tags from TextBlob's own lexicon, which needs no NLTK data."""
    from textblob.en import parser

    tokens = _TAGGED.findall(text[:MAX_CHARACTERS].replace("’", "'"))
    return [tag for _, tag in parser.find_tags(tokens)]


def count_grams(kind: str, texts: Sequence[str]) -> Grams:
    """Stop words, capitals and numbers all stay."""
    if kind == "char":
        return Grams.count(texts, analyzer="char", ngram_range=(2, 4), lowercase=False)
    if kind == "word":
        return Grams.count(texts, token_pattern=r"\w+", ngram_range=(1, 2), lowercase=False)
    tagged = [" ".join(tags_of(text)) for text in texts]
    return Grams.count(tagged, token_pattern=r"\S+", ngram_range=(2, 4), lowercase=False)


def _classifier(model: ModelName, seed: int) -> Any:
    if model == ModelName.LOGISTIC:
        return LogisticRegression()
    if model == ModelName.SVM:
        return SVC(kernel="poly", degree=3)
    if model == ModelName.BOOSTING:
        return GradientBoostingClassifier(max_features="sqrt", random_state=seed)
    return MLPClassifier(tol=1e-2, n_iter_no_change=5, random_state=seed)


@dataclass(frozen=True)
class NgramModel:
    entry: Entry
    grams: list[Grams]
    stylometry: Stylometry | None
    balanced: bool
    seed: int

    def predict(self, fitted: Ints, targets: Ints, wanted: Ints) -> Ints:
        most = _COMMONEST.get(self.entry.model)
        blocks = [grams.tfidf(fitted, wanted, most=most) for grams in self.grams]
        if self.stylometry:
            style = self.stylometry.scaled(self.entry.features, fitted)
            blocks.append((csr_array(style[fitted]), csr_array(style[wanted])))
        known, new = (hstack(side, format="csr") for side in zip(*blocks, strict=True))
        weights = compute_sample_weight("balanced", targets) if self.balanced else None
        classifier = _classifier(self.entry.model, self.seed)
        # The paper keeps scikit-learn's limits on iterations, whether or not they are reached.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            classifier.fit(known, targets, sample_weight=weights)
        return np.asarray(classifier.predict(new), np.int64)
