"""The second paper's stylometry, taken from the feature table."""

from collections.abc import Collection, Sequence

import numpy as np
from sklearn.preprocessing import MinMaxScaler

from misinfo_model.features.compiler import current_table
from misinfo_model.prepared import Floats
from misinfo_model.text.reading import Reading
from misinfo_model.text.windows import Ints
from misinfo_train.comparison.entries import EVERY_FEATURE, EVERY_STYLE, STYLES


class Stylometry:
    def __init__(self, texts: Sequence[str]) -> None:
        table = current_table()
        self._names = [feature.name for feature in table.features]
        self._values = table.extract(Reading.of(texts).folded)

    def scaled(self, parts: Collection[str], fitted: Ints) -> Floats:
        """[texts, the columns of `parts`], from 0 to 1 over the range of the `fitted` rows."""
        kinds = [kind for kind in STYLES if kind in parts or EVERY_STYLE in parts]
        columns = [self._names.index(name) for kind in kinds for name in STYLES[kind]]
        values = self._values if EVERY_FEATURE in parts else self._values[:, columns]
        scaler = MinMaxScaler(clip=True).fit(values[fitted])
        return np.asarray(scaler.transform(values), np.float32)
