"""A compiled feature table: all that a model needs to compute its features as in training."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Self, get_args

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from misinfo_model.errors import InputError
from misinfo_model.features.feature import Feature
from misinfo_model.features.layout import (
    BUCKET_BITS,
    CODE_POINTS,
    KEY_BITS,
    NO_COLUMN,
    PASS_VERSION,
    Arrays,
    Column,
    Kind,
    Role,
    Scale,
)

_HEADER_KEY = "misinfo.features"
_LARGEST_WEIGHT = 100


class _Version(msgspec.Struct):
    pass_version: int


class _Header(_Version):
    features: tuple[Feature, ...]


class FeatureTable:
    """Immutable, and safe to share between threads."""

    def __init__(self, features: Sequence[Feature], arrays: Arrays) -> None:
        """Raises ValueError unless every index that the pass could follow is in range."""
        self.features = tuple(features)
        self.arrays = Arrays._make(np.array(array, order="C") for array in arrays)
        _check(self.features, self.arrays)
        for array in self.arrays:
            array.flags.writeable = False
        # Bucket b holds the words from buckets[b] to buckets[b + 1]: those whose keys start with b.
        prefixes = self.arrays.word_keys >> (KEY_BITS - BUCKET_BITS)
        sizes = np.bincount(prefixes + 1, minlength=2**BUCKET_BITS + 1)
        self.buckets: NDArray[np.int32] = sizes.cumsum(dtype=np.int32)

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, framework="numpy") as file:
                header = (file.metadata() or {})[_HEADER_KEY]
                version = msgspec.json.decode(header, type=_Version).pass_version
                if version != PASS_VERSION:
                    raise InputError(
                        f"{path} is a feature table of version {version}, and this release reads "
                        f"version {PASS_VERSION}. Use the release that trained it, or train again."
                    )
                arrays = Arrays(*(file.get_tensor(name) for name in Arrays._fields))
            return cls(msgspec.json.decode(header, type=_Header).features, arrays)
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} is not a readable feature table ({error}). "
                "Copy the model again, or train it again."
            ) from error

    def save(self, path: Path) -> None:
        metadata = {_HEADER_KEY: self._header().decode()}
        path.write_bytes(safetensors.numpy.save(self.arrays._asdict(), metadata))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(self._header())
        for array in self.arrays:
            digest.update(len(array).to_bytes(8, "little"))
            digest.update(array.data)
        return digest.hexdigest()

    def extract(self, folded: Sequence[str]) -> NDArray[np.float32]:
        """[texts, features], all finite. Releases the GIL."""
        # numba takes a third of a second to import, which reading a table should not cost.
        from misinfo_model.features.scan.batch import scan_texts

        return scan_texts(folded, self.arrays, self.buckets, np.empty((len(folded), 0), np.int64))[
            0
        ]

    def _header(self) -> bytes:
        return msgspec.json.encode(_Header(PASS_VERSION, self.features))


def _check(features: tuple[Feature, ...], arrays: Arrays) -> None:
    for name, array in arrays._asdict().items():
        element = Arrays.__annotations__[name]
        while get_args(element):  # how deep NDArray nests its element type varies with numpy
            element = get_args(element)[-1]
        if array.ndim != 1 or array.dtype != element:
            raise ValueError(f"{name} has the wrong type")
    columns, words, states = len(features), len(arrays.word_keys), len(arrays.state_gaps)
    weights, edges = len(arrays.weights), len(arrays.edge_sources)
    if columns <= max(Column) or len({feature.name for feature in features}) != columns:
        raise ValueError("features are missing or repeated")
    if not words or not states:
        raise ValueError("it is empty")
    limits = {  # length, least value, greatest value
        "character_kinds": (CODE_POINTS, 0, max(Kind)),
        "word_keys": (words, 0, 2**KEY_BITS - 1),
        "word_syllables": (words, 0, 255),
        "word_roles": (words, 0, max(Role)),
        "word_tags": (words, Column.NOUNS, Column.NUMBERS),
        "word_capital_tags": (words, Column.NOUNS, Column.NUMBERS),
        "weight_starts": (words + 1, 0, weights),
        "weight_columns": (weights, 0, columns - 1),
        "weights": (weights, 0, _LARGEST_WEIGHT),
        "edge_starts": (words + 1, 0, edges),
        "edge_sources": (edges, 0, states - 1),
        "edge_targets": (edges, 0, states - 1),
        "state_gaps": (states, 0, 255),
        "state_columns": (states, NO_COLUMN, columns - 1),
        "state_weights": (states, -_LARGEST_WEIGHT, _LARGEST_WEIGHT),
        "column_scales": (columns, 0, max(Scale)),
        "column_opposites": (columns, NO_COLUMN, columns - 1),
    }
    for name, array in arrays._asdict().items():
        length, least, greatest = limits[name]
        if len(array) != length:
            raise ValueError(f"{name} has the wrong length")
        if not np.all((array >= int(least)) & (array <= int(greatest))):
            raise ValueError(f"{name} is out of range")
        if name.endswith(("_keys", "_starts")) and np.any(array[1:] < array[:-1]):
            raise ValueError(f"{name} is out of order")
