"""Which rows each run of an experiment learns from, and which it is judged on."""

from dataclasses import dataclass

import numpy as np

from misinfo_model.errors import InputError
from misinfo_model.records import Split
from misinfo_model.text.windows import Ints
from misinfo_report.options import RARE
from misinfo_train.recipes.learner import STREAM_ROWS
from misinfo_train.reproduce.plan import Experiment
from misinfo_train.reproduce.tasks import Task
from misinfo_train.splits import draw_shots, folds, group_numbers, set_aside

_TEST_SHARE, _DEV_SHARE = 0.15, 0.10
_GROUPED_FOLDS = 3


@dataclass(frozen=True)
class Trial:
    """Rows past the task's own are chatter."""

    training: Ints
    test: Ints
    validation: Ints | None = None
    unlabelled: Ints | None = None


def trial(experiment: Experiment, task: Task, shots: int, seed: int, chatter: int = 0) -> Trial:
    rng = np.random.default_rng(seed)
    if experiment == Experiment.STREAM:
        return _stream(task, shots, chatter, rng)
    if experiment == Experiment.TABLE_7:
        drawn = draw_shots(task.targets, shots, rng)
        rest = _others(task, drawn)
        return Trial(drawn, rest, unlabelled=rng.permutation(rest)[:STREAM_ROWS])
    if experiment == Experiment.GROUPED:
        return _grouped(task, seed)
    if any(row.split for row in task.rows):
        splits = np.array([str(row.split or Split.TRAIN) for row in task.rows])
        training, dev, test = (np.flatnonzero(splits == split) for split in Split)
        if not len(test):
            raise InputError(f"the split column of the task {task.name!r} marks no row as test")
        return Trial(training, test, dev if len(dev) else None)
    # The test rows are the same for every seed, so that recipes can be developed on the others.
    rest, test = _take(task, np.arange(len(task.rows)), _TEST_SHARE, np.random.default_rng(0))
    training, dev = _take(task, rest, _DEV_SHARE, rng)
    return Trial(training, test, dev)


def _others(task: Task, rows: Ints) -> Ints:
    others: Ints = np.setdiff1d(np.arange(len(task.rows)), rows)
    if not len(others):
        raise InputError(f"the shots leave no row of {task.name!r} to test on: ask for fewer")
    return others


def _take(task: Task, rows: Ints, share: float, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """As in the paper, a split is blind to stories and to repeats."""
    kept, taken = set_aside(task.targets[rows], rows, round(share * len(task.rows)), rng)
    return rows[kept], rows[taken]


def _grouped(task: Task, seed: int) -> Trial:
    """Seeds take the folds in turn, so three of them test every row once."""
    if not any(row.group for row in task.rows):
        raise InputError(f"the task {task.name!r} has no group column to split it by")
    named = np.unique([row.group or f"\0{row.line}" for row in task.rows], return_inverse=True)[1]
    parts = folds(task.targets, named, _GROUPED_FOLDS, np.random.default_rng(0))
    test = parts[seed % len(parts)]
    # A text that two groups share is only tested.
    repeats = group_numbers(task.rows, named=False)
    rest = np.flatnonzero(~np.isin(repeats, repeats[test]))
    training, dev = _take(task, rest, _DEV_SHARE, np.random.default_rng(seed))
    return Trial(training, test, dev)


def _stream(task: Task, shots: int, chatter: int, rng: np.random.Generator) -> Trial:
    """Shots in equal shares. One half of the stream is unlabelled, and the other is the test."""
    drawn = draw_shots(task.targets, shots, rng, equal=True)
    rest = rng.permutation(_others(task, drawn))
    is_positive = task.positive[task.targets[rest]]
    positives = rest[is_positive]
    negatives = rng.permutation(np.append(rest[~is_positive], len(task.rows) + np.arange(chatter)))
    count = min(len(positives), int(len(negatives) * RARE / (1 - RARE)))
    if count < 2:
        raise InputError(
            f"{shots} shots leave too few rows of {task.name!r} for a stream: "
            "ask for fewer, or give more chatter"
        )
    positives, negatives = positives[:count], negatives[: round(count * (1 - RARE) / RARE)]
    seen, test = (rng.permutation(np.append(positives[h::2], negatives[h::2])) for h in (0, 1))
    return Trial(drawn, test, unlabelled=seen[:STREAM_ROWS])
