"""Capitals and punctuation. Links are passed over."""

from numba import njit

from misinfo_model.features.layout import Column, Kind
from misinfo_model.features.scan.chunks import Kinds, Text, chunk_at, is_blank
from misinfo_model.features.scan.tally import Row, Trace, tally


@njit()
def count_marks(text: Text, kinds: Kinds, row: Row, trace: Trace) -> None:
    lower = upper = digits = at = 0
    while at < len(text):
        if is_blank(kinds[at]):
            # A blank line or a CR LF is one break.
            if kinds[at] == Kind.LINE_BREAKS and at > 0 and kinds[at - 1] != Kind.LINE_BREAKS:
                tally(row, trace, Kind.LINE_BREAKS.value, 1.0, at, at + 1)
            at += 1
            continue
        link, end = chunk_at(text, kinds, at)
        stops = cries = 0  # the lengths of the current runs of "." and of "?" or "!"
        run = at  # where either began
        for place in range(at, link):
            kind = kinds[place]
            if kind == Kind.UNSEEN:
                continue
            lower += kind == Kind.LOWER
            upper += kind == Kind.UPPER
            digits += kind == Kind.DIGIT
            stops = stops + 1 if kind == Kind.FULL_STOPS else 0
            is_cry = kind == Kind.QUESTION_MARKS or kind == Kind.EXCLAMATION_MARKS
            cries = cries + 1 if is_cry else 0
            run = place if stops == 1 or cries == 1 else run
            if kind < Kind.LOWER and stops < 2:
                tally(row, trace, kind, 1.0, place, place + 1)
            if stops == 2:
                tally(row, trace, Kind.FULL_STOPS.value, -1.0, run, run + 1)
            if stops >= 2:
                tally(row, trace, Kind.ELLIPSES.value, 1.0 * (stops == 2), run, place + 1)
            if cries >= 2:
                tally(row, trace, Column.REPEATED_MARKS.value, 1.0 * (cries == 2), run, place + 1)
        at = end
    row[Column.CAPITAL_LETTERS.value] = upper / max(1, lower + upper)
    row[Column.DIGITS.value] = digits / max(1, lower + upper + digits)
