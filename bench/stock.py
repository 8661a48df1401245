"""The baselines: the `adapters` model, in torch and exported to ONNX Runtime.

Each is at its best. Windows are sorted by length and padded before the clock starts, and no layer
above the last pooled one is kept. Like our engines, they go from token ids to probabilities.
"""

import copy
import math
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from torch.nn.utils.rnn import pad_sequence

from misinfo_model.engines import hardware
from misinfo_model.engines.selection import DTYPES
from misinfo_train.recipes import adapter_model

GPU = hardware.has_gpu()
DEVICE = "cuda" if GPU else "cpu"
_LARGEST_BATCH = 32_768 if GPU else 2_048
"""Tokens, at least. None of our engines takes more at once."""


def batch_sizes(windows):
    """In windows: those that a baseline is tried at."""
    largest = 2 ** math.ceil(math.log2(_LARGEST_BATCH / windows.layout()[0].mean()))
    return [largest // part for part in (8, 4, 2, 1)]


class Summed(torch.nn.Module):
    """[windows, width]: the pooled layers' mean, summed over each window's tokens."""

    def __init__(self, backbone, branch):
        super().__init__()
        design = branch.design
        self.model = adapter_model.load_with_adapters(backbone, design.adapter_layers, 0.1)
        adapter_model.share_adapters(self.model, copy.deepcopy(branch).float())
        del self.model.encoder.layer[design.depth :]
        self.layers, self.padding = design.pooled_layers, self.model.config.pad_token_id
        self.eval()

    def forward(self, ids):
        mask = (ids != self.padding).long()
        found = self.model(ids, mask, output_hidden_states=len(self.layers) > 1)
        states = found.last_hidden_state
        if len(self.layers) > 1:
            states = torch.stack([found.hidden_states[n] for n in self.layers]).mean(0)
        return (states * mask[..., None]).float().sum(1)


def encoders(model):
    """By side: a function from padded token ids to the model's sums."""
    with tempfile.TemporaryDirectory() as scratch:
        return _in_torch(model) | ({} if GPU else _in_onnx(model, Path(scratch)))


def _in_torch(model):
    precision = "fp16" if GPU else "bf16" if hardware.cpu_has_bf16() else "fp32"
    cast = copy.deepcopy(model).to(DEVICE, DTYPES[precision])
    return {f"stock `adapters`, {precision}": lambda ids: cast(ids.to(DEVICE))}


def _in_onnx(model, scratch):
    paths = {"fp32": scratch / "stock.onnx", "dynamic int8": scratch / "stock-int8.onnx"}
    with warnings.catch_warnings(action="ignore"), adapter_model.quiet_transformers():
        torch.onnx.export(
            model,
            (torch.tensor([[5, 6, 7], [5, 6, model.padding]]),),
            paths["fp32"],
            input_names=["ids"],
            dynamic_axes={"ids": {0: "windows", 1: "longest"}},
            opset_version=17,
            dynamo=False,
        )
    quantize_dynamic(*paths.values(), op_types_to_quantize=["MatMul"], per_channel=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()

    def run(session, ids):
        return torch.from_numpy(session.run(None, {"ids": ids.numpy()})[0])

    return {
        f"stock ONNX Runtime, {name}": partial(
            run, onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        )
        for name, path in paths.items()
    }


def sides(encoders, sizes, *given):
    """For `race`. What is `given` goes to `_scoring`."""
    return {
        side: {f", batch {n}": _scoring(encode, *given, n) for n in sizes}
        for side, encode in encoders.items()
    }


def best_seconds(found):
    """Of a race's baselines, but for int8, which passes no gate."""
    return min(found[side][0] for side in found if side.startswith("stock") and "int8" not in side)


def _scoring(encode, padding, head, windows, features, size):
    """A function that gives these posts' probabilities, from batches of `size` windows."""
    lengths, owners = windows.layout()
    order = np.argsort(lengths, kind="stable")
    pieces = torch.from_numpy(windows.ids).split(lengths.tolist())
    batches = [
        pad_sequence([pieces[n] for n in order[at : at + size]], True, padding)
        for at in range(0, len(order), size)
    ]
    owners, sizes, features = (
        torch.from_numpy(array).to(DEVICE) for array in (owners[order], windows.sizes, features)
    )
    head = copy.deepcopy(head).to(DEVICE)

    @torch.inference_mode()
    def run():
        sums = torch.cat([encode(batch) for batch in batches])
        totals = sums.new_zeros(len(sizes), sums.shape[1]).index_add(0, owners, sums)
        return head(totals / sizes[:, None], features).softmax(1).cpu().numpy()

    return run
