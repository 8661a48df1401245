"""SetFit on the draws of `misinfo-train reproduce --experiment table7`, with its default training.

Usage: python -m bench.setfit_baseline TASKS [--model ID] [--shots N ...] [--seeds N]

It needs `pip install setfit`. Give `reproduce` the same --seeds to compare the same draws.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments

from misinfo_model.records import Columns
from misinfo_train import frozen
from misinfo_train.inputs import Inputs
from misinfo_train.reproduce.job import Outcome, judge
from misinfo_train.reproduce.plan import Experiment, published
from misinfo_train.reproduce.protocols import trial
from misinfo_train.reproduce.tables import tables
from misinfo_train.reproduce.tasks import Task

EXPERIMENT = Experiment.TABLE_7


def predict(name, task, split, seed):
    texts = np.array(task.texts, object)
    # Weighing the labels equally, as our recipe does, lifts it on the uneven tasks.
    model = SetFitModel.from_pretrained(name, head_params={"class_weight": "balanced"})
    shots = {"text": texts[split.training].tolist(), "label": task.targets[split.training].tolist()}
    in_bf16 = torch.autocast(
        "cpu", enabled=frozen.hardware().precision == "bf16", cache_enabled=False
    )
    with tempfile.TemporaryDirectory() as folder, in_bf16:
        settings = TrainingArguments(
            folder, seed=seed, report_to="none", save_strategy="no", show_progress_bar=False
        )
        Trainer(model, settings, train_dataset=Dataset.from_dict(shots)).train()
        return model.predict(texts[split.test].tolist(), as_numpy=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--model", default="sentence-transformers/all-mpnet-base-v2")
    parser.add_argument("--shots", type=int, nargs="+", default=[10, 25, 50])
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    tasks = [Task.read(options.tasks, n, Inputs(Columns())) for n in published().tasks[EXPERIMENT]]
    for shots in options.shots:
        outcomes = []
        for seed, task in product(range(options.seeds), tasks):
            split = trial(EXPERIMENT, task, shots, seed)
            labels = predict(options.model, task, split, seed)
            figures = judge(EXPERIMENT, task, split.test, labels, labels)
            outcomes.append(Outcome(EXPERIMENT, "SetFit", task.name, shots, seed, figures, 0))
        print("\n".join(tables(EXPERIMENT, outcomes)), flush=True)


if __name__ == "__main__":
    main()
