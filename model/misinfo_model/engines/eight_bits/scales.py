"""Measures the inputs of an encoder's products on real texts."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

import safetensors.torch
import torch
from torch import Tensor, nn

from misinfo_model.engines.eight_bits.smoothing import LEAST
from misinfo_model.engines.prepacked import PrepackedLinear
from misinfo_model.network.encoder import Encoder

_DIRECTIONS = 32


def _mean_and_spread(moments: Tensor) -> Tensor:
    count, sums, squares = moments
    mean = sums / count
    return torch.stack([mean, (squares / count - mean**2).clamp(min=0).sqrt()]).float()


def measure_scales(encoder: Encoder, run: Callable[[], object]) -> bytes:
    """Safetensors: for each product, what its inputs were like during `run`, as [any, inputs].

    The rows are the means, the standard deviations, and then the directions that vary most.
    """
    totals: dict[str, Tensor] = {}
    sketches: dict[str, Tensor] = {}  # a few rows that stand for all so far, less their mean

    def note(name: str, _: object, inputs: tuple[Tensor]) -> None:
        x = inputs[0].float().cpu()
        moments = torch.stack([torch.ones_like(x).sum(0), x.sum(0), x.square().sum(0)])
        totals[name] = totals.get(name, 0) + moments.double()
        mean, spread = _mean_and_spread(totals[name])
        spread = spread.clamp(min=LEAST)
        rows = torch.cat([sketches.get(name, x[:0]), x - mean]) / spread
        _, lengths, directions = torch.svd_lowrank(rows, min(_DIRECTIONS, *rows.shape))
        sketches[name] = (directions * lengths).T * spread

    with torch.random.fork_rng(devices=[]), ExitStack() as hooks:
        torch.default_generator.manual_seed(0)  # so that the same texts give the same file
        for name, part in encoder.named_modules():
            if isinstance(part, nn.Linear | PrepackedLinear):
                hooks.enter_context(part.register_forward_pre_hook(partial(note, name)))
        run()
    return safetensors.torch.save(
        {
            name: torch.cat([_mean_and_spread(moments), sketches[name] / moments[0].sqrt().float()])
            for name, moments in totals.items()
        }
    )
