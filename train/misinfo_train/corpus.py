"""Texts as the network reads them, through the same steps as in serving."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from misinfo_model.features import FeatureTable
from misinfo_model.features.compiler import current_table
from misinfo_model.network.backbone import Backbone
from misinfo_model.network.design import Design
from misinfo_model.prepared import Floats
from misinfo_model.text.reading import Reading
from misinfo_model.text.tokens import Tokenizer
from misinfo_model.text.windows import Windows
from misinfo_train.recipes.adapter_model import tokenizer_definition

_SLICE = 1024


@dataclass(frozen=True)
class Corpus:
    windows: Windows
    features: Floats  # [texts, every feature of the table]
    languages: list[str]

    @classmethod
    def of(
        cls, texts: Sequence[str], tokenizer: Tokenizer, table: FeatureTable, windows: int
    ) -> Self:
        cut, features, languages = [], [], []
        for first in range(0, len(texts), _SLICE):
            reading = Reading.of(texts[first : first + _SLICE])
            cut.append(reading.windows(tokenizer, windows, np.ones(len(reading.folded), bool))[0])
            features.append(table.extract(reading.folded))
            languages += reading.languages
        return cls(Windows.concat(cut), np.concatenate(features), languages)

    @classmethod
    def for_design(cls, texts: Sequence[str], backbone: Backbone, design: Design) -> Self:
        """With the design's prompt and windows, and today's features."""
        tokenizer = Tokenizer(tokenizer_definition(backbone, design.prompted))
        return cls.of(texts, tokenizer, current_table(), design.windows)
