"""Named symbolic features of a text, in six families."""

from misinfo_model.features.feature import Family, Feature
from misinfo_model.features.table import FeatureTable

__all__ = ["Family", "Feature", "FeatureTable"]
