"""From places in a folded text back to places in the original."""

import sys

import numpy as np

from misinfo_model.features.scan.chunks import code_points
from misinfo_model.text.folding import visible_length
from misinfo_model.text.windows import Ints

_UNKNOWN = -1
_lengths = np.full(sys.maxunicode + 1, _UNKNOWN, np.int8)
"""Filled as characters turn up, since all of them would take a second."""


def unfold_spans(original: str, folded: str, spans: Ints) -> Ints:
    """spans: [any, 2]. Each takes in the accents and invisible characters that follow it."""
    before, shown = _shown_before(original), _shown_before(folded)[spans]
    # A span may start or end inside a character that folds to several, such as "ﬁ".
    starts = np.searchsorted(before, shown[:, 0], "right") - 1
    ends = np.searchsorted(before, before[np.searchsorted(before, shown[:, 1])], "right") - 1
    return np.stack([starts, ends], 1)


def _shown_before(text: str) -> Ints:
    """[characters + 1]"""
    points = code_points(text)
    for point in set(points[_lengths[points] == _UNKNOWN].tolist()):
        _lengths[point] = visible_length(chr(point))
    shown = np.zeros(len(text) + 1, np.int64)
    np.cumsum(_lengths[points], out=shown[1:])
    return shown
