"""The first stage at work on a batch, on the CPU."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from misinfo_model.cascade.bounds import Bounds
from misinfo_model.decision import scores_of
from misinfo_model.network.fused import Branch
from misinfo_model.prepared import Floats, Mask
from misinfo_model.text.windows import Windows, ranges


@torch.inference_mode()
def stage_logits(stage: Branch, windows: Windows, features: Floats) -> tuple[Tensor, Tensor]:
    """[texts, labels] from the features alone, and with the tokens too."""
    assert stage.wording is not None
    lengths, texts = windows.layout()
    positions, owners = ranges(np.zeros_like(lengths), lengths), np.repeat(texts, lengths)
    tokens = map(torch.from_numpy, (windows.ids, positions, owners, windows.sizes))
    headed = stage.head(torch.empty(len(features), 0), torch.from_numpy(features))
    return headed, headed + stage.wording(*tokens)


@dataclass(frozen=True)
class FirstStage:
    stage: Branch
    bounds: Bounds
    positive: Mask

    @torch.inference_mode()
    def run(self, windows: Windows, features: Floats) -> tuple[Floats, Mask]:
        """[texts, outputs] as a network's, and which texts they settle. It reads every feature."""
        stage = self.stage
        headed, logits = stage_logits(stage, windows, features)
        outputs = np.zeros((len(features), stage.outputs), np.float32)
        outputs[:, : stage.labels] = logits.softmax(1).numpy()
        scores = scores_of(outputs[:, : stage.labels], self.positive)
        if stage.ablation and (flags := scores >= self.bounds.high).any():
            inputs = (
                torch.from_numpy(x[flags]) for x in (features, headed.numpy(), logits.numpy())
            )
            effects = stage.ablation(stage.head, torch.empty(flags.sum(), 0), *inputs)
            outputs[flags, stage.labels :] = effects.numpy()
        return outputs, self.bounds.settle(scores)
