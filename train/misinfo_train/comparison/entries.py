"""The models and feature sets that a user can enter in a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from misinfo_model.errors import InputError


class ModelName(StrEnum):
    MAJORITY = "majority"
    TFIDF = "tfidf"
    LOGISTIC = "logistic"
    SVM = "svm"
    BOOSTING = "boosting"
    MLP = "mlp"
    CNN = "cnn"
    LSTM = "lstm"
    FEWSHOT = "fewshot"
    FINETUNE = "finetune"
    ADAPTER_F = "adapter-f"
    ADAPTER_V = "adapter-v"


NGRAM_MODELS = (ModelName.LOGISTIC, ModelName.SVM, ModelName.BOOSTING, ModelName.MLP)
NETWORKS = (ModelName.CNN, ModelName.LSTM)
RECIPES = (ModelName.FEWSHOT, ModelName.FINETUNE, ModelName.ADAPTER_F, ModelName.ADAPTER_V)
_MODELS = {name.value: (name,) for name in ModelName} | {
    "ngram": NGRAM_MODELS,
    "all": tuple(ModelName),
}
_DEFAULT_MODELS = ("majority", "tfidf", "logistic")

GRAMS = ("word", "char", "pos")
STYLES = {
    "capitals": ("capital_letters", "shouted_words"),
    "repeats": ("repeated_sentences",),
    "symbols": ("question_marks", "exclamation_marks", "hashtags", "mentions"),
    "misspellings": ("misspellings",),
    "pronouns": ("first_person_singular", "first_person_plural", "second_person"),
}
"""Each kind of stylometry, as the names of its columns in the feature table."""
EVERY_STYLE, EVERY_FEATURE, NOTHING = "style", "symbolic", "none"
_PARTS = (*GRAMS, EVERY_STYLE, *STYLES, EVERY_FEATURE)
_DEFAULT_SETS = ("word", "char", "pos", "style", "word+char", "word+char+style")


@dataclass(frozen=True)
class Entry:
    model: ModelName
    features: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.model} {'+'.join(self.features)}".strip()


def entries_for(models: Sequence[str], feature_sets: Sequence[str]) -> list[Entry]:
    """Each model with each set that it can read."""
    names = [name for text in models or _DEFAULT_MODELS for name in _models(text)]
    sets = [_parts(text) for text in feature_sets or _DEFAULT_SETS]
    if feature_sets and {*names}.isdisjoint(NGRAM_MODELS + NETWORKS):
        raise InputError("--features is for ngram, cnn and lstm models: add one, or leave it out")
    entries = []
    for name in names:
        if name in NGRAM_MODELS:
            if not any(sets):
                raise InputError(f"{name} needs something to read: add --features word+char")
            entries += [Entry(name, parts) for parts in sets if parts]
        elif name in NETWORKS:
            entries += [Entry(name, tuple(p for p in parts if p not in GRAMS)) for parts in sets]
        else:
            entries.append(Entry(name))
    return list(dict.fromkeys(entries))


def _models(text: str) -> tuple[ModelName, ...]:
    if text.lower() not in _MODELS:
        raise InputError(f"--model {text!r} is unknown: use one of {', '.join(_MODELS)}")
    return _MODELS[text.lower()]


def _parts(text: str) -> tuple[str, ...]:
    asked = {part.strip() for part in text.lower().split("+")} - {NOTHING}
    if not asked <= {*_PARTS}:
        raise InputError(
            f"--features {text!r} is unknown: use {NOTHING}, or join with + any of "
            f"{', '.join(_PARTS)}"
        )
    return tuple(part for part in _PARTS if part in asked)
