"""What the pipeline needs of a classifier. `misinfo_model.Classifier` satisfies it."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from misinfo_model.judgement import Judgement, Task


class Prepared(Protocol):
    """Texts that are ready for the engine."""

    @property
    def tokens(self) -> NDArray[np.integer]: ...

    @property
    def repeats(self) -> int: ...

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
    """Its steps run side by side. `run` has one caller at a time and `prepare` has several."""

    @property
    def tasks(self) -> Sequence[Task]: ...

    @property
    def engine(self) -> Engine: ...

    def prepare(self, texts: Sequence[str], /, *, skip: bool = True) -> Prepared:
        """Without `skip`, every text goes to the engine."""

    def run(self, prepared: Any, /) -> Any: ...

    def decide(self, prepared: Any, probabilities: Any, /) -> list[Judgement]: ...


Loader = Callable[[], Model]
LOAD_TIMEOUT = 900  # seconds; a load for a GPU compiles for minutes
