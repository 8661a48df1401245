"""Every run of a plan, each done once and kept."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from itertools import product

import msgspec
import numpy as np
from rich.progress import Progress
from sklearn.metrics import f1_score

from misinfo_model.errors import InputError
from misinfo_model.network.backbone import Backbone
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_report.options import RARE
from misinfo_train.inputs import Inputs
from misinfo_train.reproduce.methods import Bench, methods
from misinfo_train.reproduce.plan import Experiment, Plan
from misinfo_train.reproduce.protocols import Trial, trial
from misinfo_train.reproduce.tasks import Task
from misinfo_train.workspace import digest


class Outcome(msgspec.Struct, frozen=True):
    experiment: Experiment
    method: str
    task: str
    shots: int
    seed: int
    figures: dict[str, float]
    cpu_seconds: float
    """Of this run alone: activations that an earlier one left are not counted again."""


def judge(
    experiment: Experiment, task: Task, test: Ints, scores: Floats, labels: Ints
) -> dict[str, float]:
    if experiment != Experiment.STREAM:
        f1 = f1_score(task.targets[test], labels, average="macro", zero_division=0)
        right = {"accuracy": 100 * float(np.mean(task.targets[test] == labels))}
        return {"macro-F1": 100 * float(f1)} | (right if experiment == Experiment.TABLE_6 else {})
    is_positive = np.isin(test, np.flatnonzero(task.positive[task.targets]))
    flagged = np.argsort(-scores, kind="stable")[: max(round(RARE * len(test)), 1)]
    hits = 100 * int(is_positive[flagged].sum())
    return {"precision": hits / len(flagged), "recall": hits / int(is_positive.sum())}


@dataclass(frozen=True)
class Job:
    plan: Plan
    backbone: Backbone
    tasks: dict[str, Task]
    chatter: list[str]

    @classmethod
    def of(cls, plan: Plan, inputs: Inputs) -> Job:
        """Every file is read and every split tried first, so that no fault waits for hours."""
        names = [name for experiment in plan.experiments for name in plan.tasks_of(experiment)]
        tasks = {name: Task.read(plan.folder, name, inputs) for name in dict.fromkeys(names)}
        chatter = inputs.texts(plan.chatter) if plan.chatter else []
        for experiment in plan.experiments:
            for name, shots in product(plan.tasks_of(experiment), plan.shots_of(experiment)):
                trial(experiment, tasks[name], shots, 0, len(chatter))
        try:
            plan.work.mkdir(0o700, parents=True, exist_ok=True)
            for part in ("activations", "runs"):
                (plan.work / part).mkdir(exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {plan.work} ({error.strerror})") from error
        return cls(plan, Backbone.resolve(plan.backbone), tasks, chatter)

    def outcomes(self, experiment: Experiment, progress: Progress) -> Iterator[Outcome]:
        plan, keep = self.plan, self.plan.work / "activations"
        chatter = self.chatter if experiment == Experiment.STREAM else []
        pairs = list(product(plan.tasks_of(experiment), methods(plan, experiment)))
        draws = list(product(plan.shots_of(experiment), plan.seeds_of(experiment)))
        bar = progress.add_task(experiment, total=len(pairs) * len(draws))
        for name, method in pairs:
            task = self.tasks[name]
            bench = Bench(method, task, chatter, experiment.few_shot, self.backbone, keep, progress)
            source = digest(version("misinfo"), name, task.texts, task.targets, chatter)
            progress.update(bar, description=f"{experiment}: {name}, {method}")
            for shots, seed in draws:
                split = trial(experiment, task, shots, seed, len(chatter))
                yield self._outcome(experiment, bench, source, split, shots, seed)
                progress.advance(bar)
        progress.remove_task(bar)

    def _outcome(
        self, experiment: Experiment, bench: Bench, source: str, split: Trial, shots: int, seed: int
    ) -> Outcome:
        recipe = bench.recipe(split)
        how = (str(bench.method), recipe, recipe and self.backbone, str(experiment), seed)
        path = self.plan.work / "runs" / f"{digest(source, *how, split.training, split.test)}.json"
        if path.exists():
            return msgspec.json.decode(path.read_bytes(), type=Outcome)
        start = time.process_time()
        figures = judge(experiment, bench.task, split.test, *bench.run(split, seed))
        spent = time.process_time() - start
        outcome = Outcome(
            experiment, str(bench.method), bench.task.name, shots, seed, figures, spent
        )
        draft = path.with_suffix(".draft")
        draft.write_bytes(msgspec.json.encode(outcome))
        draft.replace(path)
        for checkpoint in bench.keep.glob("*.checkpoint"):  # hundreds would fill a disk
            checkpoint.unlink(missing_ok=True)
        return outcome
