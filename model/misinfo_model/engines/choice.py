"""The engines and precisions that a user can ask for."""

from enum import StrEnum


class EngineChoice(StrEnum):
    AUTO = "auto"
    TORCH = "torch"
    ONNX = "onnx"


class PrecisionChoice(StrEnum):
    AUTO = "auto"
    FP32 = "fp32"
    INT8 = "int8"
    FP8 = "fp8"
