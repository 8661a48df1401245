"""What a task adds to its backbone."""

from typing import Annotated, Literal

import msgspec

LayerNumber = Annotated[int, msgspec.Meta(ge=1)]


class Design(msgspec.Struct, frozen=True):
    """Layers are numbered from 1."""

    adapter_layers: tuple[LayerNumber, ...]
    pooled_layers: Annotated[tuple[LayerNumber, ...], msgspec.Meta(min_length=1)]
    head: Literal["linear", "fusion"]
    windows: Annotated[int, msgspec.Meta(ge=1, le=8)]
    prompted: bool = False
    """The tokenizer puts a prompt around each window, and pooling stresses its two blanks."""
    wording_buckets: Annotated[int, msgspec.Meta(ge=0)] = 0
    """The size of the linear term over tokens and their pairs; 0 where there is none."""

    @property
    def depth(self) -> int:
        """No layer above this one is run."""
        return max(self.pooled_layers)

    @property
    def frozen_depth(self) -> int:
        """Up to this layer, the task computes what the plain backbone does."""
        return min(self.adapter_layers, default=self.depth + 1) - 1
