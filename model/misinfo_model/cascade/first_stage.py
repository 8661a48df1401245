"""The first stage at work on a batch, on the CPU."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from misinfo_model.cascade.bounds import Bounds
from misinfo_model.cascade.kernel import Kernel
from misinfo_model.decision import scores_of
from misinfo_model.folder.model import Model
from misinfo_model.network.fused import Branch
from misinfo_model.prepared import Floats, Mask
from misinfo_model.text.windows import Windows

_log = logging.getLogger(__name__)
_OPENMP = ThreadpoolController().select(user_api="openmp")


@contextmanager
def _on_this_thread() -> Iterator[None]:
    """torch would share out even two rows, among threads that then spin on the engine's cores."""
    torch.get_num_threads()  # a thread's first call to torch sets its count
    with _OPENMP.limit(limits=1):  # unlike `torch.set_num_threads`, for no other thread
        yield


def softmax(logits: Floats) -> Floats:
    return torch.from_numpy(logits).softmax(1).numpy()


@dataclass(frozen=True)
class FirstStage:
    stage: Branch
    kernel: Kernel
    bounds: Bounds
    positive: Mask

    @classmethod
    def of(cls, model: Model, threshold: float, reasons: bool) -> Self | None:
        """None if the model has no cascade, or none that can be trusted at this threshold."""
        if model.cascade is None:
            return None
        if (bounds := model.cascade.bounds(model.positive, threshold)) is None:
            _log.warning(
                "the cascade of %r is off, and the model reads every post: at the threshold %g, "
                "too few of its held-out posts are flagged. Run `misinfo-train cascade` on more.",
                model.manifest.task,
                threshold,
            )
            return None
        stage, features = model.cascade.stage(), len(model.table.features)
        if reasons:
            model.add_ablation(stage, range(features))
        first = cls(stage, Kernel.of(stage), bounds, model.positive)
        # numba compiles or loads the kernel now, and not in the first live batch.
        first.run(Windows(*np.zeros((2, 0), np.int64)), np.zeros((0, features), np.float32))
        return first

    @torch.inference_mode()
    @_on_this_thread()
    def run(self, windows: Windows, features: Floats) -> tuple[Floats, Mask]:
        """[texts, outputs] as a network's, and which texts they settle. It reads every feature."""
        stage = self.stage
        headed, logits = self.kernel.logits(windows, features)
        outputs = np.zeros((len(features), stage.outputs), np.float32)
        outputs[:, : stage.labels] = softmax(logits)
        scores = scores_of(outputs[:, : stage.labels], self.positive)
        if stage.ablation and (flags := scores >= self.bounds.high).any():
            inputs = (torch.from_numpy(x[flags]) for x in (features, headed, logits))
            effects = stage.ablation(stage.head, torch.empty(int(flags.sum()), 0), *inputs)
            outputs[flags, stage.labels :] = effects.numpy()
        return outputs, self.bounds.settle(scores)
