"""The second paper's CNN and LSTM, whose summary of a text is joined with its stylometry."""

import copy
import math
from dataclasses import dataclass

import numpy as np
import torch
from sklearn.utils.class_weight import compute_sample_weight
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Ints
from misinfo_train import frozen
from misinfo_train.comparison.entries import Entry, ModelName
from misinfo_train.comparison.figures import macro_f1
from misinfo_train.comparison.sequences import Sequences
from misinfo_train.comparison.stylometry import Stylometry
from misinfo_train.splits import set_aside

# The paper gives the first five, and is silent on the rest.
_BATCH, _DROPOUT, _KERNELS, _EPOCHS, _VALIDATION_SHARE = 12, 0.1, 16, 10, 0.2
_KERNEL_SIZES, _SUMMARY, _LEARNING_RATE = (3, 4, 5), 32, 1e-3
_READ = _KERNELS * len(_KERNEL_SIZES)


class Convolutions(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.kernels = nn.ModuleList(
            nn.Conv1d(width, _KERNELS, size, padding=size - 1) for size in _KERNEL_SIZES
        )

    def forward(self, vectors: Tensor) -> Tensor:
        """Each token's output reads it and those before it, and so never the padding."""
        columns = vectors.transpose(1, 2).contiguous()  # [rows, width, tokens]
        found = [kernel(columns)[..., : columns.shape[2]] for kernel in self.kernels]
        return torch.cat(found, 1).relu().transpose(1, 2)


class Recurrence(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, _READ, batch_first=True)

    def forward(self, vectors: Tensor) -> Tensor:
        states: Tensor = self.lstm(vectors)[0]
        return states


class Network(nn.Module):
    def __init__(self, model: ModelName, width: int, styles: int, labels: int) -> None:
        super().__init__()
        self.read = Convolutions(width) if model == ModelName.CNN else Recurrence(width)
        self.summarise = nn.Sequential(nn.Linear(_READ, _SUMMARY), nn.Dropout(_DROPOUT))
        self.out = nn.Linear(_SUMMARY + styles, labels)

    def forward(self, vectors: Tensor, filled: Tensor, style: Tensor) -> Tensor:
        strongest = self.read(vectors).masked_fill(~filled[..., None], -math.inf).amax(1)
        logits: Tensor = self.out(torch.cat([self.summarise(strongest), style], 1))
        return logits


@dataclass(frozen=True)
class NetworkModel:
    entry: Entry
    sequences: Sequences
    stylometry: Stylometry | None
    groups: Ints
    balanced: bool
    seed: int

    def predict(self, fitted: Ints, targets: Ints, wanted: Ints) -> Ints:
        rng = np.random.default_rng(self.seed)
        torch.manual_seed(self.seed)
        count = round(_VALIDATION_SHARE * len(fitted))
        kept, aside = set_aside(targets, self.groups[fitted], count, rng)
        style = np.zeros((len(self.sequences.texts.sizes), 0), np.float32)
        if self.stylometry:
            style = self.stylometry.scaled(self.entry.features, fitted[kept])
        width, device = self.sequences.table.shape[1], frozen.hardware().device
        labels = int(targets.max()) + 1
        network = Network(self.entry.model, width, style.shape[1], labels).to(device)
        optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE, fused=True)
        truth = torch.from_numpy(targets).to(device)
        weights = compute_sample_weight("balanced" if self.balanced else None, targets)
        weights = torch.from_numpy(weights).float().to(device)

        best, best_weights = -math.inf, network.state_dict()
        for _ in range(_EPOCHS):
            network.train()
            for batch in np.array_split(rng.permutation(kept), math.ceil(len(kept) / _BATCH)):
                logits = self._logits(network, style, fitted[batch])
                losses = cross_entropy(logits, truth[batch], reduction="none")
                (losses * weights[batch]).mean().backward()
                optimiser.step()
                optimiser.zero_grad()
            if len(aside):
                quality = macro_f1(targets[aside], self._labels(network, style, fitted[aside]))
                if quality >= best:
                    best, best_weights = quality, copy.deepcopy(network.state_dict())
        network.load_state_dict(best_weights)
        return self._labels(network, style, wanted)

    def _logits(self, network: Network, style: Floats, rows: Ints) -> Tensor:
        arrays = (*self.sequences.padded(rows), style[rows])
        logits: Tensor = network(*(torch.from_numpy(a).to(network.out.bias.device) for a in arrays))
        return logits

    @torch.no_grad()
    def _labels(self, network: Network, style: Floats, rows: Ints) -> Ints:
        network.eval()
        batches = np.array_split(rows, math.ceil(len(rows) / _BATCH))
        logits = torch.cat([self._logits(network, style, batch) for batch in batches])
        return np.asarray(logits.argmax(1).cpu(), np.int64)
