"""What the pipeline needs of a classifier. `misinfo_model.Classifier` satisfies it."""

from collections.abc import Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from misinfo_model.judgement import Judgement, Task


class Prepared(Protocol):
    """Texts that are ready for the engine."""

    @property
    def tokens(self) -> NDArray[np.integer]: ...

    def __getitem__(self, texts: slice, /) -> Self: ...

    @classmethod
    def concat(cls, parts: Sequence[Self], /) -> Self: ...


class Engine(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def device(self) -> str: ...

    @property
    def precision(self) -> str: ...

    @property
    def token_budget(self) -> int: ...

    def memory_bytes(self) -> int | None: ...


class Model(Protocol):
    """`prepare` is called on one thread while `run` and `decide` are called on another."""

    @property
    def tasks(self) -> Sequence[Task]: ...

    @property
    def engine(self) -> Engine: ...

    def prepare(self, texts: Sequence[str], /) -> Prepared: ...

    def run(self, prepared: Any, /) -> Any: ...

    def decide(self, prepared: Any, probabilities: Any, /) -> list[Judgement]: ...
