"""The torch engine as plain calls: on a CPU, and on a GPU that has no flash attention."""

import torch

from misinfo_model.engines.engine import Engine, EngineSpec
from misinfo_model.engines.packing import Pack
from misinfo_model.network.attention import GroupedAttention
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats


class EagerEngine(Engine):
    def __init__(self, spec: EngineSpec, network: Network) -> None:
        super().__init__(spec, [branch.labels for branch in network.branches])
        self._network = network

    @torch.inference_mode()
    def _run_pack(self, pack: Pack, features: Floats) -> list[Floats]:
        arrays = (pack.ids, pack.positions, pack.owners, pack.sizes, features)
        inputs = (torch.from_numpy(array).to(self.spec.device) for array in arrays)
        outputs = self._network(*inputs, GroupedAttention.over(pack.lengths))
        return [output.cpu().numpy() for output in outputs]
