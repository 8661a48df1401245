"""Where in a post a feature found its wording."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np
from numpy.typing import ArrayLike

from misinfo_model.features.layout import NO_COLUMN
from misinfo_model.features.scan.batch import scan_texts
from misinfo_model.features.scan.tally import MAX_SPANS
from misinfo_model.features.table import FeatureTable
from misinfo_model.text.alignment import unfold_spans
from misinfo_model.text.folding import fold
from misinfo_model.text.reading import MAX_CHARACTERS

Span = tuple[int, int]
"""Start and end, in code points."""


def locate(table: FeatureTable, texts: Sequence[str], columns: ArrayLike) -> list[list[list[Span]]]:
    """[text][column]: the first few spans of each, in the unfolded text, by the pass that scores.

    columns: [texts, any] of the table, padded with -1. A measure of the whole text has no spans.
    """
    if not texts:
        return []
    traced = np.array(columns, np.int64, order="C").reshape(len(texts), -1)
    if not np.all((traced >= NO_COLUMN) & (traced < len(table.features))):
        raise ValueError("a column is not in the table")
    folded = fold(texts)
    read = [text.strip()[:MAX_CHARACTERS] for text in folded]
    _, traces = scan_texts(read, table.arrays, table.buckets, traced)
    counts = traces[..., 0]
    slots = traces[..., 1:].reshape(*counts.shape, MAX_SPANS, 2)
    spans = slots[np.arange(MAX_SPANS) < counts[..., None]].astype(np.int64)

    width, bounds = traced.shape[1], [0, *accumulate(counts.ravel().tolist())]
    for n, (original, whole, part) in enumerate(zip(texts, folded, read, strict=True)):
        if original != part and len(own := spans[bounds[n * width] : bounds[(n + 1) * width]]):
            own += len(whole) - len(whole.lstrip())
            if original != whole:
                own[:] = unfold_spans(original, whole, own)
    pairs = list(zip(*spans.T.tolist(), strict=True))
    each = [pairs[first:last] for first, last in pairwise(bounds)]
    return [each[n * width : (n + 1) * width] for n in range(len(texts))]
