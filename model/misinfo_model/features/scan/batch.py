"""The one compiled call that turns a batch of texts into feature values."""

import math
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.layout import NO_COLUMN, Arrays, Column, Scale
from misinfo_model.features.scan.chunks import Text, classify, end_to_end
from misinfo_model.features.scan.cues import add_cues
from misinfo_model.features.scan.keys import Buckets
from misinfo_model.features.scan.marks import count_marks
from misinfo_model.features.scan.readability import measure_readability
from misinfo_model.features.scan.style import count_sentences, count_words
from misinfo_model.features.scan.tally import MAX_SPANS, UNTRACED, Row, Trace, merge_spans
from misinfo_model.features.scan.tokens import tokenise
from misinfo_model.text.windows import Ints

_POST_WORDS = 50
_SENTIMENT_SOFTNESS = 4.0  # the squared sum at which overall sentiment reaches ±0.71

Values = NDArray[np.float32]
Traces = NDArray[np.int32]  # [texts, traced columns, a row of a Trace]


def scan_texts(
    folded: Sequence[str], arrays: Arrays, buckets: Buckets, traced: Ints
) -> tuple[Values, Traces]:
    """traced: [texts, any], the columns whose spans are wanted, or NO_COLUMN."""
    values = np.empty((len(folded), len(arrays.column_scales)), np.float32)
    traces = np.zeros((*traced.shape, 1 + 2 * MAX_SPANS), np.int32)
    _scan(*end_to_end(folded), arrays, buckets, traced, values, traces)
    return values, traces


@njit()
def _set_counts(trace: Trace, columns: Ints, count: int) -> None:
    for column in columns:
        if column != NO_COLUMN:
            trace[column, 0] = count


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


def _compile(sources: int) -> Callable[[Text, Ints, Arrays, Buckets, Ints, Values, Traces], int]:
    """numba's cache watches this file only, but keys on a closure: here, the other files' sum."""

    @njit(nogil=True, cache=True)
    def scan(
        texts: Text,
        bounds: Ints,
        arrays: Arrays,
        buckets: Buckets,
        traced: Ints,
        values: Values,
        traces: Traces,
    ) -> int:
        count, columns = values.shape
        trace = np.full((columns, traces.shape[2]), UNTRACED, np.int32)
        for n in range(count):
            _set_counts(trace, traced[n], 0)
            row = np.zeros(columns)
            text = texts[bounds[n] : bounds[n + 1]]
            kinds = classify(text, arrays.character_kinds)
            tokens = tokenise(text, kinds, arrays, buckets)
            count_marks(kinds, tokens, row, trace)
            add_cues(tokens, arrays, row, trace)
            words = count_words(text, kinds, tokens, arrays, row, trace)
            sentences = count_sentences(kinds, tokens, row, trace)
            measure_readability(text, kinds, tokens, arrays, sentences, row)
            _scale(row, words, arrays.column_scales)
            for column in range(columns):
                values[n, column] = row[column]
            for k, column in enumerate(traced[n]):
                if column != NO_COLUMN:
                    merge_spans(trace[column], traces[n, k])
            _set_counts(trace, traced[n], UNTRACED)
        return sources

    return scan


_FOLDER = Path(__file__).parent
_SOURCES = [_FOLDER.parent / "layout.py", *sorted(_FOLDER.glob("*.py"))]
_scan = _compile(zlib.crc32(b"".join(path.read_bytes() for path in _SOURCES)))
