"""The first look at a batch of texts, which training and serving share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from misinfo_model.text.folding import fold
from misinfo_model.text.language import detect, is_outside
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import Windows

MAX_CHARACTERS = 20_000
"""Text past this goes unread, which bounds the time that one post can take."""


def readable(texts: Sequence[str]) -> tuple[list[str], NDArray[np.bool_]]:
    """Each text's folded start, and whether there was more."""
    # Folding comes first, so that invisible padding cannot push a post's words out of reach.
    whole = [text.strip() for text in fold(texts)]
    cut_short = np.array([len(text) > MAX_CHARACTERS for text in whole], bool)
    return [text[:MAX_CHARACTERS] for text in whole], cut_short


@dataclass(frozen=True)
class Reading:
    folded: list[str]
    languages: list[str]
    cut_short: NDArray[np.bool_]

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        folded, cut_short = readable(texts)
        return cls(folded, detect(folded), cut_short)

    @property
    def blank(self) -> NDArray[np.bool_]:
        return np.array([not text for text in self.folded], bool)

    def foreign(self, languages: Collection[str]) -> NDArray[np.bool_]:
        pairs = zip(self.folded, self.languages, strict=True)
        return np.array([is_outside(text, found, languages) for text, found in pairs], bool)

    def windows(
        self, tokenizer: Tokenizer, limit: int, wanted: NDArray[np.bool_]
    ) -> tuple[Windows, NDArray[np.bool_]]:
        """Up to `limit` windows of each wanted text, and which of those have text left unread."""
        ids, counts = tokenizer.encode(self.folded)
        windows, lost = Windows.cut(ids, counts, limit * wanted, tokenizer.start, tokenizer.end)
        return windows, lost | (self.cut_short & wanted)
