"""What a feature matches, in words that describe wording and accuse no one."""

from functools import cache
from pathlib import Path

import msgspec

from misinfo_model.features.feature import Family, Feature


class _Descriptions(msgspec.Struct, forbid_unknown_fields=True):
    families: dict[Family, str]  # how to describe a feature by its name
    features: dict[str, str]  # those whose name says too little


@cache
def descriptions() -> _Descriptions:
    path = Path(__file__).with_name("descriptions.toml")
    return msgspec.toml.decode(path.read_bytes(), type=_Descriptions)


@cache
def describe(feature: Feature) -> str:
    """A noun phrase. A model keeps its own features, so one that is unlisted gets a phrase too."""
    usual = descriptions().families[feature.family].format(feature.name.replace("_", " "))
    return descriptions().features.get(feature.name, usual)
