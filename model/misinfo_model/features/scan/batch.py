"""The one compiled call that turns a batch of texts into feature values."""

import math
import zlib
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.layout import Arrays, Column, Scale
from misinfo_model.features.scan.chunks import Text, classify, code_points
from misinfo_model.features.scan.cues import add_cues
from misinfo_model.features.scan.keys import Buckets
from misinfo_model.features.scan.marks import Row, count_marks
from misinfo_model.features.scan.readability import measure_readability
from misinfo_model.features.scan.style import count_sentences, count_words
from misinfo_model.features.scan.tokens import tokenise

_POST_WORDS = 50
_SENTIMENT_SOFTNESS = 4.0  # the squared sum at which overall sentiment reaches ±0.71

Values = NDArray[np.float32]


def scan_texts(
    originals: Sequence[str], folded: Sequence[str], arrays: Arrays, buckets: Buckets
) -> Values:
    texts = [*originals, *folded]
    bounds = np.array([0, *accumulate(map(len, texts))], np.int64)
    values = np.empty((len(folded), len(arrays.column_scales)), np.float32)
    _scan(code_points("".join(texts)), bounds, arrays, buckets, values)
    return values


@njit()
def _scale(row: Row, words: int, scales: NDArray[np.uint8]) -> None:
    per_post = _POST_WORDS / max(words, _POST_WORDS)
    balance = (row[Column.POSITIVITY.value] - row[Column.NEGATIVITY.value]) * per_post
    row[Column.OVERALL_SENTIMENT.value] = balance / math.sqrt(balance**2 + _SENTIMENT_SOFTNESS)
    for column in range(len(row)):
        if row[column] == 0 or scales[column] == Scale.MEASURE:
            continue
        total = max(0.0, row[column])
        if scales[column] == Scale.SHARE:
            row[column] = min(1.0, total / max(1, words))
        else:
            row[column] = math.log1p(total * per_post if scales[column] == Scale.RATE else total)


def _compile(sources: int) -> Callable[[Text, NDArray[np.int64], Arrays, Buckets, Values], int]:
    """numba's cache watches this file only, but keys on a closure: here, the other files' sum."""

    @njit(nogil=True, cache=True)
    def scan(
        texts: Text, bounds: NDArray[np.int64], arrays: Arrays, buckets: Buckets, values: Values
    ) -> int:
        count, columns = values.shape
        for n in range(count):
            row = np.zeros(columns)
            original = texts[bounds[n] : bounds[n + 1]]
            count_marks(original, classify(original, arrays.character_kinds), row)
            text = texts[bounds[count + n] : bounds[count + n + 1]]
            kinds = classify(text, arrays.character_kinds)
            tokens = tokenise(text, kinds, arrays, buckets)
            add_cues(tokens, arrays, row)
            words = count_words(text, kinds, tokens, arrays, row)
            sentences = count_sentences(kinds, tokens, row)
            measure_readability(text, kinds, tokens, arrays, sentences, row)
            _scale(row, words, arrays.column_scales)
            for column in range(columns):
                values[n, column] = row[column]
        return sources

    return scan


_FOLDER = Path(__file__).parent
_SOURCES = [_FOLDER.parent / "layout.py", *sorted(_FOLDER.glob("*.py"))]
_scan = _compile(zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES)))
