"""Adding to a column, and noting where in the text when that column is traced."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Row = NDArray[np.float64]  # [features]: one text's sums, and then its values
Trace = NDArray[np.int32]  # [features, 1 + 2 * MAX_SPANS]: a count, then each start and end

MAX_SPANS = 8
UNTRACED = -1  # in place of the count


@njit()
def tally(row: Row, trace: Trace, column: int, amount: float, start: int, end: int) -> None:
    """An amount of 0 prolongs the last span. A negative one takes back a span with that start."""
    row[column] += amount
    count = trace[column, 0]
    if count == UNTRACED:
        return
    if amount > 0 and count < MAX_SPANS:
        trace[column, 1 + 2 * count], trace[column, 2 + 2 * count] = start, end
        trace[column, 0] += 1
    elif amount == 0 and count and start <= trace[column, 2 * count]:
        trace[column, 2 * count] = end
    elif amount < 0:
        for at in range(2 * count - 1, 0, -2):
            if trace[column, at] == start:
                trace[column, at] = trace[column, 2 * count - 1]
                trace[column, at + 1] = trace[column, 2 * count]
                trace[column, 0] -= 1
                return


@njit()
def merge_spans(noted: NDArray[np.int32], merged: NDArray[np.int32]) -> None:
    """Copy a row of a trace into a zeroed one: in order, and with touching spans as one."""
    for last in range(3, 2 * noted[0], 2):
        at = last
        while at > 1 and noted[at] < noted[at - 2]:
            noted[at], noted[at - 2] = noted[at - 2], noted[at]
            noted[at + 1], noted[at - 1] = noted[at - 1], noted[at + 1]
            at -= 2
    for at in range(1, 2 * noted[0], 2):
        if not merged[0] or noted[at] > merged[2 * merged[0]]:
            merged[0] += 1
            merged[2 * merged[0] - 1] = noted[at]
        merged[2 * merged[0]] = max(merged[2 * merged[0]], noted[at + 1])
