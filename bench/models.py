"""Time trained models from text to judgement: in eight bits, with a cascade, and as four tasks.

    python -m bench.models DATA --model DIR... [--tokens N] [--write]

The cache of repeats is off. The baselines have the model's own layers, adapters and head. They are
spared tokenising, features and reasons, which ours are not.
"""

import argparse
import gc
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from bench import page, stock
from bench.race import POOL, machine, race, sample
from misinfo_model import Classifier, InputError
from misinfo_model.engines.onnx import OnnxEngine
from misinfo_model.folder.storage import read_model
from misinfo_model.network.encoder import Encoder
from misinfo_model.records import Sample, read_texts


def encoders():
    """An ONNX engine holds one inside its session."""
    gc.collect()
    return sum(type(found) in (Encoder, OnnxEngine) for found in gc.get_objects())


def four_tasks(model, spec):
    """The same head four times, which costs what four different ones would."""
    manifests = (msgspec.structs.replace(model.manifest, task=f"task{n}") for n in range(4))
    before = encoders()
    tasks = Classifier(
        [replace(model, manifest=m) for m in manifests], spec, cache=0, cascade=False
    )
    return tasks, encoders() - before


def rows_for(folder, pool, options):
    model, load = read_model(folder), partial(Classifier.load, folder, cache=0)
    plain = load(cascade=False)
    prepared = plain.prepare(pool, skip=False)
    places = sample(prepared.windows[0], options.tokens)
    windows, texts = prepared.windows[0][places], [pool[n] for n in places]

    branch = model.branch(model.backbone.shape().hidden_size).eval()
    theirs = stock.Summed(model.backbone, branch)
    given = (theirs.padding, branch.head, windows, prepared.features[0][places])
    sides = stock.sides(stock.encoders(theirs), stock.batch_sizes(prepared.windows[0]), *given)
    ours, notes, counts = {f"misinfo, {plain.engine.precision}": plain}, {}, {}
    for record in model.manifest.fidelity:
        with suppress(InputError):  # this machine has not got that precision
            ours[side := f"misinfo, {record.precision}"] = load(
                precision=record.precision, cascade=False
            )
            notes[side] = f"passed the gate with {record.percentage}"
    if not model.manifest.design.adapter_layers:
        ours[side := "misinfo, four tasks"], copies = four_tasks(model, plain.engine)
        notes[side] = f"{copies} copy of the backbone"
    sides |= {side: {"": partial(classifier.score, texts)} for side, classifier in ours.items()}
    if model.cascade:  # on the whole pool, or too few would be passed on to fill a batch
        sides["misinfo, cascade"] = {"": partial(load().score, pool)}
        counts["misinfo, cascade"] = len(pool)

    found = race(sides, options.rounds)
    if model.cascade:
        stages = [j.stages or {} for j in found["misinfo, cascade"][2]]
        passed = np.mean(["model" in stage.values() for stage in stages])
        notes["misinfo, cascade"] = f"{passed:.1%} of {len(pool):,} passed on"
    rates = {side: counts.get(side, len(texts)) / found[side][0] for side in found}
    name = f"{model.manifest.recipe}, {model.manifest.backbone.id.split('/')[-1]}"
    posts = f"{name}: {len(texts):,} of {windows.sizes.mean():.0f} tokens"
    for side, rate in rates.items():
        label = side + found[side][1] + " †" * side.endswith("dynamic int8")
        ratio = rate * stock.best_seconds(found) / len(texts)
        yield page.Row(posts, label, rate, ratio, notes.get(side, ""))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="a file of posts")
    parser.add_argument("--model", type=Path, nargs="+", required=True)
    parser.add_argument("--tokens", type=int, default=400_000 if stock.GPU else 6_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--write", action="store_true", help="update docs/speed.md")
    options = parser.parse_args()
    pool = read_texts(options.data, sample=Sample(POOL, 0)).texts
    rows = [row for folder in options.model for row in rows_for(folder, pool, options)]
    page.publish("models", page.Table(f"Trained models on {machine()}", "", rows), options.write)


if __name__ == "__main__":
    main()
