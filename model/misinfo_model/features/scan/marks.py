"""Capitals and punctuation. Links are passed over."""

from numba import njit

from misinfo_model.features.layout import Column, Kind
from misinfo_model.features.scan.chunks import Kinds
from misinfo_model.features.scan.tally import Row, Trace, tally
from misinfo_model.features.scan.tokens import END, FORM, START, Form, Tokens


@njit()
def count_marks(kinds: Kinds, tokens: Tokens, row: Row, trace: Trace) -> None:
    lower = upper = digits = start = 0
    for n in range(len(tokens)):
        if tokens[n, FORM] == Form.LINK or n == len(tokens) - 1:
            end = tokens[n, START] if tokens[n, FORM] == Form.LINK else len(kinds)
            for kind in kinds[start:end]:
                lower += kind == Kind.LOWER
                upper += kind == Kind.UPPER
                digits += kind == Kind.DIGIT
            _count_punctuation(kinds, start, end, row, trace)
            start = tokens[n, END]
    row[Column.CAPITAL_LETTERS.value] = upper / max(1, lower + upper)
    row[Column.DIGITS.value] = digits / max(1, lower + upper + digits)


@njit()
def _count_punctuation(kinds: Kinds, start: int, end: int, row: Row, trace: Trace) -> None:
    stops = cries = 0  # the lengths of the current runs of "." and of "?" or "!"
    run = start  # where either began
    for at in range(start, end):
        kind = kinds[at]
        if kind >= Kind.LOWER:
            if kind != Kind.UNSEEN:
                stops = cries = 0
            continue
        stops = stops + 1 if kind == Kind.FULL_STOPS else 0
        is_cry = kind == Kind.QUESTION_MARKS or kind == Kind.EXCLAMATION_MARKS
        cries = cries + 1 if is_cry else 0
        run = at if stops == 1 or cries == 1 else run
        if kind == Kind.LINE_BREAKS and (at == 0 or kinds[at - 1] == kind):
            continue  # a blank line or a CR LF is one break
        if stops < 2:
            tally(row, trace, kind, 1.0, at, at + 1)
        if stops == 2:
            tally(row, trace, Kind.FULL_STOPS.value, -1.0, run, run + 1)
        if stops >= 2:
            tally(row, trace, Kind.ELLIPSES.value, 1.0 * (stops == 2), run, at + 1)
        if cries >= 2:
            tally(row, trace, Column.REPEATED_MARKS.value, 1.0 * (cries == 2), run, at + 1)
