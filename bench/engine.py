"""Time our engines beside stock `adapters`, on the same posts and the same weights.

Usage: python -m bench.engine DATA [--backbone ID] [--posts N] [--random-weights]

The model has an adapter in every layer and reads 128 tokens, as the paper's does. Both sides start
from token ids and end with probabilities on the host. Stock gets the posts sorted by length and
padded in advance, and is tried at each batch size and precision.
"""

import argparse
import copy
import hashlib
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
import transformers

from misinfo_model.engines import selection
from misinfo_model.engines.choice import EngineChoice, PrecisionChoice
from misinfo_model.features.compiler import current_table
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.encoder import Encoder
from misinfo_model.network.fused import Branch, Network
from misinfo_model.records import read_texts
from misinfo_model.text.tokens import Tokenizer
from misinfo_train.corpus import Corpus
from misinfo_train.recipes import adapter_model
from misinfo_train.recipes.catalogue import recipe_for
from misinfo_train.recipes.names import RecipeName
from misinfo_train.request import DEFAULT_BACKBONE

GPU = torch.cuda.is_available()
DEVICE = "cuda" if GPU else "cpu"
GPU_TARGET = 1.6
STOCK_BATCHES = (64, 128, 256, 512) if GPU else (16, 32, 64, 128)
STOCK_PRECISIONS = ("fp16", "bf16") if GPU else ("bf16", "fp32")


def with_random_weights(folder, scratch):
    """For a machine that has a backbone's config and tokenizer, but not its weights."""
    config = transformers.AutoConfig.from_pretrained(folder)
    transformers.AutoModel.from_config(config).save_pretrained(scratch)
    transformers.AutoTokenizer.from_pretrained(folder).save_pretrained(scratch)
    return scratch


def stock_runs(backbone, branch, windows):
    model = adapter_model.load_with_adapters(backbone, branch.design.adapter_layers, 0.1).eval()
    adapter_model.share_adapters(model, branch)
    head = copy.deepcopy(branch.head).to(DEVICE)
    order = np.argsort(windows.sizes, kind="stable")
    posts = torch.from_numpy(windows[order].ids).split(windows.sizes[order].tolist())
    padding = model.config.pad_token_id

    @torch.inference_mode()
    def run(model, batches):
        outputs = []
        for batch in batches:
            ids = batch.to(DEVICE)
            mask = (ids != padding).long()
            states = model(input_ids=ids, attention_mask=mask).last_hidden_state
            pooled = (states * mask[..., None]).sum(1, dtype=torch.float32) / mask.sum(1, True)
            outputs.append(head(pooled, pooled[:, :0]).softmax(1))
        return torch.cat(outputs).cpu().numpy()[np.argsort(order)]

    for precision in STOCK_PRECISIONS:
        cast = copy.deepcopy(model).to(DEVICE, selection.DTYPES[precision])
        for size in STOCK_BATCHES:
            batches = [
                torch.nn.utils.rnn.pad_sequence(posts[at : at + size], True, padding)
                for at in range(0, len(posts), size)
            ]
            yield f"stock adapters in {precision}, batch {size}", partial(run, cast, batches)


def our_runs(backbone, branch, windows):
    def network(device, dtype):
        encoder = Encoder.load(backbone, branch.design.depth, device, dtype)
        return Network(encoder, [copy.deepcopy(branch)])

    no_features = np.zeros((len(windows.sizes), 0), np.float32)
    identity = f"{backbone} {hash_of(branch)}"
    for name in (EngineChoice.TORCH, EngineChoice.ONNX):
        spec = selection.choose(name, PrecisionChoice.AUTO)
        engine = selection.start(spec, [2], identity, network)
        yield f"misinfo, {spec}", lambda engine=engine: engine.run(windows, no_features)[0]


def hash_of(branch):
    return hashlib.sha256(safetensors.torch.save(branch.state_dict())).hexdigest()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a file of posts")
    parser.add_argument("--backbone", default=DEFAULT_BACKBONE)
    parser.add_argument("--posts", type=int, default=8192 if GPU else 1024)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--random-weights", action="store_true")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        name = options.backbone
        backbone = Backbone.resolve(
            with_random_weights(name, scratch) if options.random_weights else name
        )
        shape = backbone.shape()
        design = recipe_for(RecipeName.ADAPTER_V, False, shape.num_hidden_layers, 0).design
        torch.manual_seed(0)
        branch = Branch(design, shape.hidden_size, 0, 2).eval()
        for parameter in branch.adapters.parameters():
            torch.nn.init.normal_(parameter, std=0.01)
        texts = read_texts(options.data).texts[: options.posts]
        tokenizer = Tokenizer(adapter_model.tokenizer_definition(backbone))
        windows = Corpus.of(texts, tokenizer, current_table(), design.windows).windows
        runs = dict([*stock_runs(backbone, branch, windows), *our_runs(backbone, branch, windows)])

    # The first round warms up. Rounds alternate, so drift meets every side.
    scores, seconds = {}, {name: [] for name in runs}
    for _ in range(1 + options.rounds):
        for name, run in runs.items():
            started = time.perf_counter()
            scores[name] = run()
            seconds[name].append(time.perf_counter() - started)
    rates = {name: len(texts) / np.median(times[1:]) for name, times in seconds.items()}

    best = max((name for name in rates if name.startswith("stock")), key=rates.get)
    hardware = torch.cuda.get_device_name() if GPU else f"{torch.get_num_threads()} CPU threads"
    print(
        f"{options.backbone}, {len(texts)} posts of {windows.sizes.mean():.1f} tokens, {hardware}"
    )
    print(f"{'':40}{'posts/s':>10}{'× best stock':>14}{'largest gap to it':>19}")
    for name, rate in rates.items():
        gap = np.abs(scores[name] - scores[best]).max()
        print(f"{name:40}{rate:10.1f}{rate / rates[best]:14.2f}{gap:19.4f}")
    if GPU and max(rates.values()) < GPU_TARGET * rates[best]:
        sys.exit(f"The engine missed its target of {GPU_TARGET} times stock.")


if __name__ == "__main__":
    main()
