"""Time our engines beside stock `adapters` and ONNX Runtime, on the same posts and weights.

    python -m bench.engine DATA... [--backbone ID] [--tokens N] [--write]

The model has an adapter in every layer, as the paper's does. The adapters and the head are random,
which costs the same as trained ones. On a GPU it exits with 1 if fp16 is under twice stock.
"""

import argparse
import copy
import hashlib
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import transformers

from bench import page, stock
from bench.race import POOL, machine, race, sample
from misinfo_model import MisinfoError
from misinfo_model.engines import selection
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.engines.eager import EagerEngine
from misinfo_model.engines.eight_bits.scales import measure_scales
from misinfo_model.engines.prepacked import prepack
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Branch, Network
from misinfo_model.records import Sample, read_texts
from misinfo_model.text.reading import Reading
from misinfo_model.text.tokens import Tokenizer
from misinfo_train.recipes import adapter_model
from misinfo_train.request import DEFAULT_BACKBONE

GPU_TARGET = 2
FOR_SCALES = 32


def with_random_weights(folder, scratch):
    """For a machine that has a backbone's config and tokenizer, but not its weights."""
    config = transformers.AutoConfig.from_pretrained(folder)
    transformers.AutoModel.from_config(config).save_pretrained(scratch)
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(scratch)
    return scratch


def random_branch(shape):
    torch.manual_seed(0)
    layers = tuple(range(1, shape.num_hidden_layers + 1))
    branch = Branch(Design(layers, layers[-1:], "linear", 8), shape.hidden_size, 0, 2).eval()
    for parameter in branch.adapters.parameters():
        torch.nn.init.normal_(parameter, std=0.01)
    return branch


def no_features(windows):
    return np.zeros((len(windows.sizes), 0), np.float32)


def calibrate(network, branch, windows):
    """The scales for eight bits. It also standardises the head's input, so that scores spread."""
    spec = selection.choose(EngineChoice.TORCH, PrecisionChoice.FP32)
    served, embeddings = network(spec.device, torch.float32), []
    served.branches[0].head.register_forward_pre_hook(lambda _, given: embeddings.append(given[0]))
    run = partial(EagerEngine(spec, served).run, windows, no_features(windows))
    scales = measure_scales(prepack(served.encoder), run)
    scale = branch.head.embedding_scale
    scale.spread, scale.mean = torch.std_mean(torch.cat(embeddings).cpu(), 0)
    return scales


def our_engines(backbone, branch, windows):
    def network(device, dtype):
        encoder = Encoder.load(backbone, branch.design.depth, device, dtype)
        return Network(encoder, [copy.deepcopy(branch)])

    scales = calibrate(network, branch, windows)
    weights = hashlib.sha256(safetensors.torch.save(branch.state_dict())).hexdigest()
    shapes = [backbone.shape()]
    eight_bits = PrecisionChoice.FP8 if stock.GPU else PrecisionChoice.INT8
    wanted = [("onnx", "auto"), ("torch", "auto"), ("torch", eight_bits)]
    for engine, precision in [("torch", "fp32")] * stock.GPU + wanted:
        try:
            spec = selection.choose(EngineChoice(engine), PrecisionChoice(precision), shapes)
            started = selection.start(spec, [2], f"{backbone} {weights}", network, scales)
        except MisinfoError as error:
            print(f"Leaving out {engine}, {precision}: {error}", file=sys.stderr)
        else:
            yield f"misinfo, {spec.name}, {spec.precision}", started


def rows_for(name, windows, found):
    """Eight bits have passed no gate on this model, so they are marked, and are no baseline."""
    baseline = stock.best_seconds(found)
    reference = next(found[s][2] for s in found if s.endswith("fp32"))
    posts = f"{name}: {len(windows.sizes):,} of {windows.sizes.mean():.0f} tokens"
    for side, (seconds, setting, scores) in found.items():
        gap = np.abs(scores - reference)
        label = side + setting + " †" * side.endswith("8")
        rate = len(windows.sizes) / seconds
        yield page.Row(posts, label, rate, baseline / seconds, f"{gap.max():.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, nargs="+", help="files of posts, each timed apart")
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    parser.add_argument("--tokens", type=int, default=400_000 if stock.GPU else 6_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--random-weights", action="store_true")
    parser.add_argument("--write", action="store_true", help="update docs/speed.md")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        name = options.backbone
        backbone = Backbone.resolve(
            with_random_weights(name, scratch) if options.random_weights else name
        )
        tokenizer = Tokenizer(adapter_model.tokenizer_definition(backbone))
        pools = {}
        for path in options.data:
            texts = read_texts(path, sample=Sample(POOL, 0)).texts
            everything = np.ones(len(texts), bool)
            pools[page.name_of(path)] = Reading.of(texts).windows(tokenizer, 8, everything)[0]
        branch = random_branch(backbone.shape())
        ours = dict(our_engines(backbone, branch, next(iter(pools.values()))[:FOR_SCALES]))
        model = stock.Summed(backbone, branch)
        theirs = stock.encoders(model)

    rows = []
    for posts, pool in pools.items():
        windows = pool[sample(pool, options.tokens)]
        given = (model.padding, branch.head, windows, no_features(windows))
        sides = stock.sides(theirs, stock.batch_sizes(pool), *given)
        for side, engine in ours.items():
            sides[side] = {"": lambda e=engine, w=windows: e.run(w, no_features(w))[0]}
        rows += rows_for(posts, windows, race(sides, options.rounds))
    title = f"{name.split('/')[-1]} on {machine()}"
    page.publish("engine", page.Table(title, "largest gap", rows), options.write)
    if any(row.side == "misinfo, torch, fp16" and row.ratio < GPU_TARGET for row in rows):
        sys.exit(f"The engine missed its target of {GPU_TARGET} times stock.")


if __name__ == "__main__":
    main()
