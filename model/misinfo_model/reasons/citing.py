"""From an ablation's effects to a flagged post's reasons."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from misinfo_model.features import FeatureTable
from misinfo_model.features.layout import Scale
from misinfo_model.features.spans import Span, locate
from misinfo_model.judgement import Reason, Reasons
from misinfo_model.network import ablation
from misinfo_model.prepared import Floats, Mask
from misinfo_model.reasons import phrases

MOST_CITED = 3
_LEAST_SHARE = 0.02
_LEAST_EFFECT = 0.01  # in log-odds
_OTHERS = (phrases.ENCODER, phrases.TOKENS, phrases.UNCITED)


class Citer:
    def __init__(self, table: FeatureTable, columns: Sequence[int]) -> None:
        """`columns` are those of the table that the model reads. A first stage reads them all."""
        self._table, self._columns = table, np.array(columns, np.int64)
        self._names = [feature.name for feature in table.features]
        scales = map(Scale, table.arrays.column_scales.tolist())
        self._descriptions = list(map(phrases.description, table.features, scales, strict=True))
        self._summary = lru_cache(4096)(self._summarise)

    def cite(self, texts: NDArray[np.object_], effects: Floats, settled: Mask) -> list[Reasons]:
        singly, places = np.hsplit(effects[:, ablation.FIRST_SHORTLISTED :].astype(np.float64), 2)
        order = np.argsort(-singly, kind="stable")[:, :MOST_CITED]
        singly, places = (np.take_along_axis(x, order, 1) for x in (singly, places))
        columns = places.astype(np.int64)
        columns[~settled] = self._columns[columns[~settled]]

        def parts(cited: NDArray[np.float64]) -> NDArray[np.float64]:
            """[texts, these and then `_OTHERS`]: shares of all that raised the score."""
            uncited = effects[:, ablation.FEATURES] - cited.sum(1)
            raised = np.column_stack(
                [cited, effects[:, [ablation.ENCODER, ablation.TOKENS]], uncited]
            )
            raised[raised < _LEAST_EFFECT] = 0
            shares: NDArray[np.float64] = raised / raised.sum(1, keepdims=True).clip(_LEAST_EFFECT)
            return shares

        is_cited = parts(singly.clip(0))[:, : -len(_OTHERS)] >= _LEAST_SHARE
        shares, others = np.hsplit(parts(singly * is_cited).round(3), [-len(_OTHERS)])
        columns[~is_cited] = -1
        citing = is_cited.any(1)
        spans = iter(locate(self._table, texts[citing].tolist(), columns[citing]))
        rows = (columns, shares, shares.sum(1).round(3), others, others >= _LEAST_SHARE)
        return [
            Reasons(
                self._summary(*cited, *named),
                self._features(cited, each, next(spans)) if cited and cited[0] >= 0 else [],
                together,
                encoder,
                tokens,
            )
            for cited, each, together, (encoder, tokens, _), named in zip(
                *(array.tolist() for array in rows), strict=True
            )
        ]

    def _features(
        self, columns: list[int], shares: list[float], spans: list[list[Span]]
    ) -> list[Reason]:
        return [
            Reason(self._names[column], self._descriptions[column], share, found)
            for column, share, found in zip(columns, shares, spans, strict=True)
            if column >= 0
        ]

    def _summarise(self, *key: int) -> str:
        """The cited columns, and then whether to name each of `_OTHERS`."""
        cited = [self._descriptions[column] for column in key[: -len(_OTHERS)] if column >= 0]
        return phrases.summary(cited, list(compress(_OTHERS, key[-len(_OTHERS) :])))
