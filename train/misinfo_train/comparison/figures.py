"""How well each entry did, and the table that says so."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import f1_score

from misinfo_model.text.windows import Ints
from misinfo_train.comparison.entries import Entry


def macro_f1(truth: Ints, predicted: Ints) -> float:
    """Over the labels that either side has."""
    return float(f1_score(truth, predicted, average="macro", zero_division=0))


def accuracy(truth: Ints, predicted: Ints) -> float:
    return float(np.mean(truth == predicted))


@dataclass(frozen=True)
class Result:
    entry: Entry
    folds: list[tuple[Ints, Ints]]
    """Each fold's true and predicted labels."""
    test: Ints
    """The label predicted for each test row."""
    seconds: float

    @property
    def mean_f1(self) -> float:
        return float(np.mean([macro_f1(*fold) for fold in self.folds])) if self.folds else 0


def table(results: Sequence[Result], test_truth: Ints) -> Iterator[str]:
    """`test_truth` is -1 for a row without a label."""
    rows = [_cells(result, test_truth) for result in results]
    widths = {name: max(len(name), *(len(row[name]) for row in rows)) for name in rows[0]}
    for row in ({name: name for name in widths}, *rows):
        name, *figures = widths
        yield "  ".join(
            [row[name].ljust(widths[name]), *(row[f].rjust(widths[f]) for f in figures)]
        )


def _cells(result: Result, test_truth: Ints) -> dict[str, str]:
    cells = {"model": result.entry.name}
    if result.folds:
        for name, measure in (("macro-F1", macro_f1), ("accuracy", accuracy)):
            values = [100 * measure(*fold) for fold in result.folds]
            cells[name] = f"{np.mean(values):.1f} ± {np.std(values, ddof=1):4.1f}"
        truth, predicted = map(np.concatenate, zip(*result.folds, strict=True))
        cells["pooled F1"] = f"{100 * macro_f1(truth, predicted):.1f}"
    if (known := test_truth >= 0).any():
        cells["test F1"] = f"{100 * macro_f1(test_truth[known], result.test[known]):.1f}"
        cells["test accuracy"] = f"{100 * accuracy(test_truth[known], result.test[known]):.1f}"
    return cells | {"seconds": f"{result.seconds:.0f}"}
