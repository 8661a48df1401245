"""The ONNX Runtime engine."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout

import onnxruntime
import torch

from misinfo_model.engines.engine import Engine, EngineSpec, Pending
from misinfo_model.engines.onnx_export import exported, graph_inputs
from misinfo_model.engines.packing import Pack
from misinfo_model.errors import MisinfoError
from misinfo_model.network.fused import Network
from misinfo_model.prepared import Floats

_PROVIDERS = {"cpu": "CPUExecutionProvider", "cuda": "CUDAExecutionProvider"}


def _refusal(device: str, cause: object) -> MisinfoError:
    kind = "GPU" if device == "cuda" else "CPU"
    return MisinfoError(f"ONNX Runtime cannot use this {kind} ({cause}): run with --engine torch")


class OnnxEngine(Engine):
    def __init__(
        self, spec: EngineSpec, widths: list[int], identity: str, build: Callable[[], Network]
    ) -> None:
        """`identity` names the weights. `build` is called only when they are not in the cache."""
        super().__init__(spec, widths)
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.log_severity_level = 3
        options.intra_op_num_threads = torch.get_num_threads()
        # Spinning threads would take the cores that prepare the next batch.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        provider = _PROVIDERS[spec.device]
        if provider not in onnxruntime.get_available_providers():  # before a long export
            raise _refusal(spec.device, f"it was built without {provider}")
        if spec.device == "cuda":
            with redirect_stdout(sys.stderr):  # `score` writes its verdicts there
                onnxruntime.preload_dlls()
        # TF32, the CUDA provider's default, has too few digits for the fp32 bound.
        settings = {"use_tf32": "0"} if spec.device == "cuda" else {}
        path = exported(f"{identity} {spec.precision}", build)
        try:
            self._session = onnxruntime.InferenceSession(
                path, options, [(provider, settings)], enable_fallback=False
            )
        except RuntimeError as error:
            raise _refusal(spec.device, " ".join(str(error).split())) from error
        if provider not in self._session.get_providers():
            raise _refusal(spec.device, f"{provider} or a library that it needs did not load")
        self._inputs = [entry.name for entry in self._session.get_inputs()]
        self._outputs = [entry.name for entry in self._session.get_outputs()]

    def _submit(self, pack: Pack, features: Floats) -> Pending:
        inputs, binding = graph_inputs(pack, features), self._session.io_binding()
        for name in self._inputs:
            binding.bind_cpu_input(name, inputs[name])
        for name in self._outputs:
            binding.bind_output(name, self.spec.device)
        self._session.run_with_iobinding(binding)
        outputs: list[Floats] = binding.copy_outputs_to_cpu()
        return lambda: outputs
