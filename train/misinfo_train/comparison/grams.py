"""N-grams, counted once and then weighted afresh for each set of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from misinfo_model.text.reading import MAX_CHARACTERS
from misinfo_model.text.windows import Ints

WORD_OR_MARK = r"\w+(?:['’]\w+)?|[^\w\s]"


@dataclass(frozen=True)
class Grams:
    counts: csr_array  # [texts, n-grams]

    @classmethod
    def count(cls, texts: Sequence[str], **settings: Any) -> Self:
        """`settings` are those of scikit-learn's CountVectorizer."""
        counter = CountVectorizer(dtype=np.float32, **settings)
        starts = [text[:MAX_CHARACTERS] for text in texts]
        if not any(map(counter.build_analyzer(), starts)):
            return cls(csr_array((len(texts), 1), dtype=np.float32))
        return cls(csr_array(counter.fit_transform(starts)))

    def tfidf(
        self, fitted: Ints, wanted: Ints, damped: bool = False, most: int | None = None
    ) -> tuple[csr_array, csr_array]:
        """Both sets of rows, over the vocabulary and weights of `fitted` alone.

        `damped` takes each count's logarithm. `most` keeps only the commonest n-grams.
        """
        known = self.counts[fitted]
        rows_with = np.bincount(known.indices, minlength=known.shape[1])
        kept = max(np.count_nonzero(rows_with), 1)
        columns = np.sort(np.argsort(-rows_with, kind="stable")[:kept][:most])
        weights = TfidfTransformer(sublinear_tf=damped)
        return (
            csr_array(weights.fit_transform(known[:, columns])),
            csr_array(weights.transform(self.counts[wanted][:, columns])),
        )
