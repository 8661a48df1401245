"""Add up the weighted words and the rules that a text matches, minding negation."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.layout import NO_COLUMN, ROOT, Arrays, Role
from misinfo_model.features.scan.lean import lean
from misinfo_model.features.scan.tally import Row, Trace, tally
from misinfo_model.features.scan.tokens import END, FORM, START, WORD, Form, Tokens

_NEGATION_REACH = 3  # words
_NEGATED = 0.75  # "not good" is milder than "bad"
_INTENSIFIED = 1.3
_DIMINISHED = 0.6
_NEVER = -1000  # further back than any gap reaches

States = NDArray[np.int32]
Places = NDArray[np.float64]  # [places, 3]
# The force is negative under negation. The others count characters.
_FORCE, _START, _NEGATOR_START = range(3)


@njit()
def add_cues(tokens: Tokens, arrays: Arrays, row: Row, trace: Trace) -> None:
    """Places count tokens, pauses aside. A match runs from `began[state]` to `place`."""
    opposites, gaps = arrays.column_opposites, arrays.state_gaps
    sources, targets = arrays.edge_sources, arrays.edge_targets
    open_until = np.full(len(gaps), _NEVER, np.int32)  # the last place that may follow a state
    open_until[ROOT] = len(tokens)
    entered = np.empty(len(gaps), np.int32)  # the place at which each open state was last reached
    began = np.empty(len(gaps), np.int32)
    counted = np.empty(len(row), np.int32)  # where each column's last match ended
    counted[:] = _NEVER
    counted_from = np.empty(len(row), np.int32)  # and where it began
    places = np.empty((len(tokens), 3))
    place = barrier = 0  # no gap in a rule spans the barrier: a pause, a stop or a negator
    negator, force = _NEVER, 1.0
    for n in range(len(tokens)):
        form, word = tokens[n, FORM], tokens[n, WORD]
        if form == Form.PAUSE or form == Form.STOP or form == Form.LINK:
            barrier, negator, force = place, _NEVER, 1.0
            if form != Form.STOP:
                continue
        role = arrays.word_roles[word]
        is_negated = place - negator <= _NEGATION_REACH and role != Role.NEGATOR
        # A rule that opens at a sentence's edge begins with the next word.
        first = min(n + 1, len(tokens) - 1) if form == Form.STOP else n
        places[place, _FORCE] = -_NEGATED if is_negated else force
        places[place, _START], end = tokens[first, START], tokens[n, END]
        places[place, _NEGATOR_START] = places[negator if is_negated else place, _START]
        for entry in range(arrays.weight_starts[word], arrays.weight_starts[word + 1]):
            column, weight = arrays.weight_columns[entry], arrays.weights[entry]
            _add(row, trace, opposites, column, weight, places, place, end)
        edge, last = arrays.edge_starts[word] - 1, arrays.edge_starts[word + 1]
        while True:
            edge = _next_open(sources, edge + 1, last, open_until, place)
            if edge == last:
                break
            source, target, start = sources[edge], targets[edge], place
            if source != ROOT:
                if entered[source] < min(barrier, place - 1):
                    continue
                start = began[source]
            entered[target], began[target] = place, start
            open_until[target] = place + 1 + gaps[target]
            column, weight = arrays.state_columns[target], arrays.state_weights[target]
            if column == NO_COLUMN:
                continue
            overlaps = start <= counted[column]
            if weight > 0 and not overlaps:  # rules of a feature that share words count once
                _add(row, trace, opposites, column, weight, places, start, end)
                counted[column], counted_from[column] = place, start
            elif weight < 0:  # an exception takes back the match that it overlaps
                if overlaps and counted_from[column] != _NEVER:
                    _add(row, trace, opposites, column, weight, places, counted_from[column], end)
                counted[column], counted_from[column] = place, _NEVER
        if role == Role.NEGATOR:
            barrier = negator = place
        elif role == Role.RELEASER:
            negator = _NEVER
        force = _INTENSIFIED if role == Role.INTENSIFIER else 1.0
        force = _DIMINISHED if role == Role.DIMINISHER else force
        place += 1


@njit()
def _next_open(sources: States, edge: int, last: int, open_until: States, place: int) -> int:
    """A common word has hundreds of edges, nearly all from closed states.

    Unsigned indices spare each step numba's test for a negative one.
    """
    while edge < last and open_until[np.uint32(sources[np.uint64(edge)])] < place:
        edge += 1
    return edge


@lean
def _add(
    row: Row,
    trace: Trace,
    opposites: NDArray[np.int16],
    column: int,
    weight: float,
    places: Places,
    place: int,
    end: int,
) -> None:
    """A match from that place to the character `end`."""
    opposite, force, start = opposites[column], places[place, _FORCE], int(places[place, _START])
    if opposite == column:  # a matter of style, which negation and emphasis leave alone
        tally(row, trace, column, weight, start, end)
    elif force > 0:
        tally(row, trace, column, weight * force, start, end)
    elif opposite != NO_COLUMN:
        tally(row, trace, opposite, -weight * force, int(places[place, _NEGATOR_START]), end)
