"""The contract that every engine keeps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from misinfo_model.engines.packing import Pack, split_by_budget
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import Windows

Precision = Literal["fp32", "bf16", "fp16"]


@dataclass(frozen=True)
class EngineSpec:
    name: Literal["torch", "onnx"]
    device: Literal["cpu", "cuda"]
    precision: Precision
    compiled: bool = True
    """Whether a long start is worth a faster run. It is not for a few thousand texts."""

    @property
    def token_budget(self) -> int:
        """Tokens in a full batch: past this, a batch only adds latency."""
        return 16_384 if self.device == "cuda" else 2_048

    def memory_bytes(self) -> int | None:
        """Memory in use on the GPU, by any process."""
        if self.device != "cuda":
            return None
        free, total = torch.cuda.mem_get_info()
        return total - free

    def __str__(self) -> str:
        return f"{self.name} on {self.device} in {self.precision}"


class Engine(ABC):
    """Runs one network. A post's result does not depend on what else is in its batch."""

    def __init__(self, spec: EngineSpec, labels: list[int]) -> None:
        self.spec = spec
        self._labels = labels

    def run(self, windows: Windows, features: Floats) -> list[Floats]:
        """For each branch, [texts, labels] probabilities; NaN for a text that is not read."""
        results = [np.full((len(features), n), np.nan, np.float32) for n in self._labels]
        for texts in split_by_budget(windows, self.spec.token_budget):
            outputs = self._run_pack(Pack.of(windows[texts]), features[texts])
            for result, output in zip(results, outputs, strict=True):
                result[texts] = output
        return results

    @abstractmethod
    def _run_pack(self, pack: Pack, features: Floats) -> list[Floats]: ...
