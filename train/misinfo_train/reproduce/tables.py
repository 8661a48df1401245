"""An experiment's outcomes beside the published figures, as Markdown."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

import numpy as np

from misinfo_train.reproduce.job import Outcome
from misinfo_train.reproduce.plan import Experiment, published

_TITLES = {
    Experiment.TABLE_6: "Table 6, random splits",
    Experiment.CONSTRAINT: "The task's own splits",
    Experiment.GROUPED: "Grouped splits",
    Experiment.TABLE_7: "Table 7",
    Experiment.STREAM: "A stream with 2% positives, of which 2% is flagged",
}
_UNLABELLED = {
    Experiment.TABLE_7: "The unlabelled texts are the test rows' own.",
    Experiment.STREAM: "The unlabelled texts are other posts of the stream than the test's.",
}


def tables(experiment: Experiment, outcomes: Sequence[Outcome]) -> Iterator[str]:
    tasks, methods, sizes, seeds = (
        list(dict.fromkeys(getattr(outcome, field) for outcome in outcomes))
        for field in ("task", "method", "shots", "seed")
    )
    found = {(o.shots, o.method, o.seed, o.task): o.figures for o in outcomes}
    for shots, figure in product(sizes, outcomes[0].figures):
        rows = [["", *tasks, "mean"], *_published_rows(experiment, shots, figure, tasks)]
        for method in methods:
            values = np.array([[found[shots, method, s, t][figure] for t in tasks] for s in seeds])
            rows.append([method, *map(_cell, [*values.T, values.mean(1)])])
        size = f", {shots} shots" if shots else ""
        spread = f"mean ± standard deviation of {len(seeds)} seeds" if seeds[1:] else "one seed"
        yield f"{_TITLES[experiment]}{size}: {figure}, {spread}\n\n{_markdown(rows)}\n"
    if any(method.endswith("unlabelled") for method in methods):
        yield _UNLABELLED[experiment] + "\n"


def _published_rows(
    experiment: Experiment, shots: int, figure: str, tasks: list[str]
) -> Iterator[list[str]]:
    paper = published()
    for model, figures in paper.figures.get(experiment, {}).get(shots, {}).get(figure, {}).items():
        by_task = dict(zip(paper.tasks[experiment], figures, strict=True))
        if set(tasks) <= set(by_task):
            values = [by_task[task] for task in tasks]
            yield [f"{model} (published)", *(f"{x:.1f}" for x in (*values, np.mean(values)))]


def _cell(values: np.ndarray[tuple[int], np.dtype[np.float64]]) -> str:
    return f"{values.mean():.1f}" + (f" ± {values.std(ddof=1):.1f}" if len(values) > 1 else "")


def _markdown(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(map(str.ljust, cells, widths, strict=True))} |"

    return "\n".join(map(line, [rows[0], ["-" * width for width in widths], *rows[1:]]))
