"""Capitals and punctuation, counted on the text as it was written. Links are passed over."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.layout import Column, Kind
from misinfo_model.features.scan.chunks import Kinds, Text, chunk_at, is_blank

Row = NDArray[np.float64]  # [features]: one text's sums, and then its values


@njit()
def count_marks(text: Text, kinds: Kinds, row: Row) -> None:
    lower = upper = digits = at = 0
    while at < len(text):
        if is_blank(kinds[at]):
            # A blank line or a CR LF is one break.
            if kinds[at] == Kind.LINE_BREAKS and at > 0 and kinds[at - 1] != Kind.LINE_BREAKS:
                row[Kind.LINE_BREAKS.value] += 1
            at += 1
            continue
        link, end = chunk_at(text, kinds, at)
        stops = cries = 0  # the lengths of the current runs of "." and of "?" or "!"
        for kind in kinds[at:link]:
            if kind == Kind.UNSEEN:
                continue
            lower += kind == Kind.LOWER
            upper += kind == Kind.UPPER
            digits += kind == Kind.DIGIT
            stops = stops + 1 if kind == Kind.FULL_STOPS else 0
            is_cry = kind == Kind.QUESTION_MARKS or kind == Kind.EXCLAMATION_MARKS
            cries = cries + 1 if is_cry else 0
            if kind < Kind.LOWER and stops < 2:
                row[kind] += 1
            if stops == 2:
                row[Kind.FULL_STOPS.value] -= 1
                row[Kind.ELLIPSES.value] += 1
            if cries == 2:
                row[Column.REPEATED_MARKS.value] += 1
        at = end
    row[Column.CAPITAL_LETTERS.value] = upper / max(1, lower + upper)
    row[Column.DIGITS.value] = digits / max(1, lower + upper + digits)
