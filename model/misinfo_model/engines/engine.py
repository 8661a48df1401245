"""The contract that every engine keeps."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch

from misinfo_model.engines.packing import Pack, split_by_budget
from misinfo_model.prepared import Floats
from misinfo_model.text.windows import WINDOW, Ints, Windows

Precision = Literal["fp32", "bf16", "fp16", "int16", "int8", "fp8"]
Pending = Callable[[], list[Floats]]
"""Waits for a pack's results."""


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
        # Four packs, each never quite full. A GPU idles only between batches, and on a CPU the
        # posts are sorted among the packs, which then hold fewer lengths.
        return 4 * (self.pack_tokens - WINDOW)

    @property
    def pack_tokens(self) -> int:
        """The most in one pass through the network."""
        if self.device == "cuda":
            return 16_384
        # ONNX Runtime's products slow down once their rows outgrow the cores' caches.
        return min(2_048, 512 * torch.get_num_threads()) if self.name == "onnx" else 2_048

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

    def __init__(self, spec: EngineSpec, widths: list[int]) -> None:
        self.spec = spec
        self._widths = widths

    def run(self, windows: Windows, features: Floats) -> list[Floats]:
        """For each branch, [texts, its outputs]; NaN for a text that is not read."""
        results = [np.full((len(features), n), np.nan, np.float32) for n in self._widths]
        for texts, pending in self._one_ahead(windows, features):
            for result, output in zip(results, pending(), strict=True):
                result[texts] = output
        return results

    def _one_ahead(self, windows: Windows, features: Floats) -> Iterator[tuple[Ints, Pending]]:
        """The next pack is made and sent while a GPU works on this one."""
        started = []
        for texts in split_by_budget(windows, self.spec.pack_tokens):
            started.append((texts, self._submit(Pack.of(windows[texts]), features[texts])))
            if len(started) > 1:
                yield started.pop(0)
        yield from started

    @abstractmethod
    def _submit(self, pack: Pack, features: Floats) -> Pending: ...
