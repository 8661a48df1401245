"""Runs each entry over the same folds, and over the test rows."""

import time
from bisect import insort
from collections.abc import Iterator

import numpy as np
from rich.progress import Progress

from misinfo_model.errors import InputError
from misinfo_model.terminal import progress_bars, results
from misinfo_model.whole_file import check_destination, whole_file
from misinfo_train.comparison.contenders import Contenders
from misinfo_train.comparison.dataset import Dataset
from misinfo_train.comparison.figures import Result, table
from misinfo_train.comparison.predictions import predictions_csv
from misinfo_train.comparison.settings import DEFAULT_OUT, Settings
from misinfo_train.inputs import Inputs


def compare(settings: Settings, inputs: Inputs) -> None:
    out = settings.out or DEFAULT_OUT
    if settings.test:
        if out.resolve() in (settings.data.resolve(), settings.test.resolve()):
            raise InputError(f"{out} is one of the files to read: name another with --out")
        check_destination(out, settings.overwrite)
    data = Dataset.read(settings, inputs)
    ranked: list[Result] = []
    try:
        with progress_bars() as progress:
            for result in _run_entries(settings, data, progress):
                # The folds alone decide the order: the test rows choose nothing.
                insort(ranked, result, key=lambda each: -each.mean_f1)
    finally:  # a failure or Ctrl-C keeps the figures of the models that had finished
        if ranked:
            results.print("\n".join([*_description(data), *table(ranked, data.test_targets)]))
    if data.test:
        labels = {each.entry.name: [data.labels[n] for n in each.test] for each in ranked}
        with whole_file(out, settings.overwrite) as file:
            file.write(predictions_csv(data.test, labels))
        best = ranked[0].entry.name
        results.print(f"\nWrote {out}: {len(data.test.rows):,} predictions by {best}.")


def _run_entries(settings: Settings, data: Dataset, progress: Progress) -> Iterator[Result]:
    texts = data.texts
    contenders = Contenders(settings, texts, data.targets, data.groups, progress)
    rows, test_rows = np.split(np.arange(len(texts)), [len(data.rows)])
    rounds = [(np.delete(rows, fold), fold) for fold in data.folds]
    rounds += [(rows, test_rows)] if data.test else []
    bar = progress.add_task("", total=len(settings.entries) * len(rounds))
    for entry in settings.entries:
        progress.update(bar, description=entry.name)
        start, contender, predicted = time.monotonic(), contenders.of(entry), []
        for fitted, wanted in rounds:
            predicted.append(contender.predict(fitted, data.targets[fitted], wanted))
            progress.advance(bar)
            for task in progress.tasks:
                if task.id != bar and task.finished:
                    progress.remove_task(task.id)
        test = predicted.pop() if data.test else test_rows
        folds = [(data.targets[fold], p) for fold, p in zip(data.folds, predicted, strict=True)]
        yield Result(entry, folds, test, time.monotonic() - start)
    progress.remove_task(bar)


def _description(data: Dataset) -> Iterator[str]:
    counts = zip(data.labels, np.bincount(data.targets), strict=True)
    yield f"{len(data.rows):,} rows: {', '.join(f'{name} {count:,}' for name, count in counts)}"
    if data.folds:
        kind = "grouped" if any(row.group for row in data.rows) else "stratified"
        yield f"Mean ± standard deviation over {len(data.folds)} {kind} folds."
    if labelled := np.count_nonzero(data.test_targets >= 0):
        yield f"The test figures are of {labelled:,} labelled rows."
    yield ""
