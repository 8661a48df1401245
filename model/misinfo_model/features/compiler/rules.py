"""Read the rule files. docs/features.md describes their patterns."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import msgspec

from misinfo_model.features.compiler.sources import LEXICONS
from misinfo_model.features.feature import Family

Phrase = tuple[str, ...]


class FamilyRules(msgspec.Struct, forbid_unknown_fields=True):
    features: dict[str, str]  # name -> patterns
    opposites: list[tuple[str, str]] = []
    classes: dict[str, str] = {}


class Grammar(msgspec.Struct, forbid_unknown_fields=True):
    """What all families share."""

    classes: dict[str, str]
    parts_of_speech: dict[str, str]  # column -> Penn tags
    tag_features: dict[str, str]  # feature -> Penn tags


@dataclass(frozen=True)
class Slot:
    phrases: frozenset[Phrase]
    gap: int  # words that may come between this slot and the next


@dataclass(frozen=True)
class Pattern:
    slots: tuple[Slot, ...]
    is_exception: bool


def read_grammar() -> Grammar:
    return msgspec.toml.decode((LEXICONS / "grammar.toml").read_bytes(), type=Grammar)


def read_rules(family: Family) -> FamilyRules:
    return msgspec.toml.decode((LEXICONS / f"{family}.toml").read_bytes(), type=FamilyRules)


class PatternReader:
    def __init__(self, classes: dict[str, str], vocabulary: Iterable[str]) -> None:
        self._classes = classes
        self._vocabulary = sorted(vocabulary)
        self._slots: dict[str, frozenset[Phrase]] = {}

    def patterns(self, text: str) -> list[Pattern]:
        return [self._pattern(entry) for entry in _entries(text)]

    def words(self, class_name: str) -> set[str]:
        """The class's single words, and those that its phrases are made of."""
        return {word for phrase in self._slot(f"${class_name}") for word in phrase}

    def _pattern(self, entry: str) -> Pattern:
        slots: list[Slot] = []
        for part in entry.removeprefix("!").split():
            if part.startswith("~"):
                slots[-1] = Slot(slots[-1].phrases, int(part[1:]))
            else:
                slots.append(Slot(self._slot(part), 0))
        return Pattern(tuple(slots), entry.startswith("!"))

    def _slot(self, text: str) -> frozenset[Phrase]:
        if text not in self._slots:
            self._slots[text] = frozenset(p for c in text.split("|") for p in self._choice(c))
        return self._slots[text]

    def _choice(self, text: str) -> list[Phrase]:
        if "_" in text:
            return self._sequence(text.split("_"))
        if text.startswith("$"):
            entries = _entries(self._classes[text[1:]])
            return [phrase for entry in entries for phrase in self._sequence(entry.split())]
        return [(word,) for word in self._spellings(text)]

    def _sequence(self, parts: list[str]) -> list[Phrase]:
        return [sum(phrases, ()) for phrases in product(*map(self._slot, parts))]

    def _spellings(self, text: str) -> list[str]:
        if text.endswith("+"):
            return _inflections(text[:-1])
        if not text.endswith("*"):
            # Posts often leave the apostrophe out of "don't".
            return [text, text.replace("n't", "nt")]
        first, last = (bisect_left(self._vocabulary, text[:-1] + end) for end in ("", "\uffff"))
        if first == last:
            raise ValueError(f"no word in the dictionary matches {text}")
        return self._vocabulary[first:last]


def _entries(text: str) -> list[str]:
    return [entry.strip() for entry in re.split(r"[,\n]", text) if entry.strip()]


def _inflections(word: str) -> list[str]:
    """The regular forms in -s, -ed and -ing."""
    if re.search("[^aeiou]y$", word):
        return [word, word[:-1] + "ies", word[:-1] + "ied", word + "ing"]
    plural = word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
    if word.endswith("e"):
        return [word, plural, word + "d", (word if word.endswith("ee") else word[:-1]) + "ing"]
    stems = [word]
    if re.search("[^aeiou][aeiou][bdglmnprt]$", word):
        # One syllable always doubles its last letter; a longer word may, by stress or by country.
        is_short = len(re.findall("[aeiou]+", word)) == 1
        stems = [word + word[-1]] if is_short else [word, word + word[-1]]
    return [word, plural, *(stem + ending for stem in stems for ending in ("ed", "ing"))]
