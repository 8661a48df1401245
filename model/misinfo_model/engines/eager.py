"""The torch engine as plain calls: on a CPU, and on a GPU that cannot run the kernels."""

import os

import torch

from misinfo_model.engines.engine import Engine, EngineSpec, Pending
from misinfo_model.engines.packing import Pack
from misinfo_model.network.attention import AttentionOver, GroupedAttention
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats

# Each packed batch has a new shape, and by default both keep kernels for 1,024: some 500 MB.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "64")


class EagerEngine(Engine):
    def __init__(
        self, spec: EngineSpec, network: Network, attention: AttentionOver = GroupedAttention.over
    ) -> None:
        super().__init__(spec, [branch.outputs for branch in network.branches])
        self._network, self._attention = network, attention

    @torch.inference_mode()
    def _submit(self, pack: Pack, features: Floats) -> Pending:
        arrays = (pack.ids, pack.positions, pack.owners, pack.sizes, features)
        inputs = (torch.from_numpy(array).to(self.spec.device) for array in arrays)
        outputs = self._network(*inputs, self._attention(pack.lengths))
        return lambda: [output.cpu().numpy() for output in outputs]
