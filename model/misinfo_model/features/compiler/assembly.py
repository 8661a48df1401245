"""Put the columns, the rules and the word data together as a table's arrays."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from misinfo_model.features.compiler import sources
from misinfo_model.features.compiler.automaton import Automaton
from misinfo_model.features.compiler.characters import character_kinds
from misinfo_model.features.compiler.rules import (
    FamilyRules,
    Grammar,
    PatternReader,
    read_grammar,
    read_rules,
)
from misinfo_model.features.feature import Family, Feature
from misinfo_model.features.layout import NO_COLUMN, Arrays, Column, Kind, Role, Scale
from misinfo_model.features.scan.keys import word_keys
from misinfo_model.features.table import FeatureTable

_COMMON_WORDS = 10_000
_VALENCE_UNIT = 2  # on VADER's scale, where "good" is 1.9


def compile_table() -> FeatureTable:
    grammar = read_grammar()
    rules = {family: read_rules(family) for family in Family}
    features = _features(rules)
    columns = {feature.name: column for column, feature in enumerate(features)}
    dictionary = sources.dictionary()
    classes = grammar.classes | {k: v for own in rules.values() for k, v in own.classes.items()}
    reader = PatternReader(classes, dictionary)

    automaton = Automaton()
    for family_rules in rules.values():
        for name, text in family_rules.features.items():
            for pattern in reader.patterns(text):
                automaton.add(pattern, columns[name])
    edges = automaton.edges()

    penn, valences = sources.penn_tags(), sources.valences()
    weights = _weights(dictionary, penn, valences, grammar, reader, columns)
    roles = {word: Role.EMOTICON for word in valences if word.isascii() and not word[0].isalnum()}
    for role in (Role.NEGATOR, Role.RELEASER, Role.INTENSIFIER, Role.DIMINISHER):
        roles |= dict.fromkeys(reader.words(role.name.lower()), role)
    syllables = sources.syllables({*dictionary, *reader.words("well-spelt")})
    tagged = {word for word in penn if word.isalpha() and word.islower()}
    # The empty word has key 0, and so becomes the row of unknown words.
    spellings = sorted({"", *syllables, *tagged, *weights, *edges, *roles})
    by_key = dict(zip(word_keys(spellings), spellings, strict=True))
    keys = sorted(by_key)
    words = [by_key[key] for key in keys]

    tags, capital_tags = _tags(words, penn, grammar, reader)
    weight_starts, weight_entries = _flatten(words, weights)
    edge_starts, edge_entries = _flatten(words, edges)
    arrays = Arrays(
        character_kinds=character_kinds(),
        word_keys=np.array(keys, np.int64),
        word_syllables=np.array([syllables.get(word, 0) for word in words], np.uint8),
        word_roles=np.array([roles.get(word, Role.PLAIN) for word in words], np.uint8),
        word_tags=np.array(tags, np.uint8),
        word_capital_tags=np.array(capital_tags, np.uint8),
        weight_starts=weight_starts,
        weight_columns=np.array([column for column, _ in weight_entries], np.int16),
        weights=np.array([weight for _, weight in weight_entries], np.float32),
        edge_starts=edge_starts,
        edge_sources=np.array([source for source, _ in edge_entries], np.int32),
        edge_targets=np.array([target for _, target in edge_entries], np.int32),
        state_gaps=np.array([state.gap for state in automaton.states], np.uint8),
        state_columns=np.array([state.column for state in automaton.states], np.int16),
        state_weights=np.array([state.weight for state in automaton.states], np.float32),
        column_scales=np.array([_scale(n, f) for n, f in enumerate(features)], np.uint8),
        column_opposites=_opposites(features, rules, columns),
    )
    return FeatureTable(features, arrays)


def _features(rules: dict[Family, FamilyRules]) -> list[Feature]:
    built_in = [
        Feature(
            column.name.lower(),
            Family.SENTIMENT if column >= Column.OVERALL_SENTIMENT else Family.WRITEPRINT,
        )
        for column in (*(kind for kind in Kind if kind < Kind.LOWER), *Column)
    ]
    ruled = [Feature(name, family) for family, own in rules.items() for name in own.features]
    return built_in + [feature for feature in ruled if feature not in built_in]


def _scale(column: int, feature: Feature) -> Scale:
    if Column.NOUNS <= column <= Column.REPEATED_WORDS:
        return Scale.SHARE
    if Column.CAPITAL_LETTERS <= column <= Column.OVERALL_SENTIMENT:
        return Scale.MEASURE
    # One threat in a long article is still a threat.
    return Scale.COUNT if feature.family in (Family.HATE, Family.NARRATIVE) else Scale.RATE


def _opposites(
    features: list[Feature], rules: dict[Family, FamilyRules], columns: dict[str, int]
) -> NDArray[np.int16]:
    opposites = [n if f.family is Family.WRITEPRINT else NO_COLUMN for n, f in enumerate(features)]
    for family_rules in rules.values():
        for negated, meant in family_rules.opposites:
            opposites[columns[negated]] = columns[meant]
    return np.array(opposites, np.int16)


def _weights(
    dictionary: list[str],
    penn: dict[str, str],
    valences: dict[str, float],
    grammar: Grammar,
    reader: PatternReader,
    columns: dict[str, int],
) -> dict[str, list[tuple[int, float]]]:
    """Each word's (column, weight) pairs."""
    entries = sources.fitted_emotions()
    entries += [("subjectivity", word, value) for word, value in sources.subjectivities().items()]
    for word, valence in valences.items():
        polarity = "positivity" if valence > 0 else "negativity"
        entries.append((polarity, word, abs(valence) / _VALENCE_UNIT))
    # Naming a group must not move a feeling, whatever company the name keeps in other corpora.
    neutral = reader.words("identity") | reader.words("no-feeling")
    entries = [entry for entry in entries if entry[1] not in neutral]
    entries += [
        ("rare_words", word, 1.0)
        for word in dictionary[_COMMON_WORDS:]
        if "'" not in word and word not in neutral
    ]
    for name, tags in grammar.tag_features.items():
        wanted = tags.split()
        entries += [(name, word, 1.0) for word in dictionary if penn.get(word) in wanted]
    weights = defaultdict(list)
    for name, word, weight in entries:
        if weight:
            weights[word].append((columns[name], weight))
    return weights


def _tags(
    words: list[str], penn: dict[str, str], grammar: Grammar, reader: PatternReader
) -> tuple[list[Column], list[Column]]:
    """Each word's part of speech in lower case, and when capitalised inside a sentence."""
    by_penn = {
        tag: Column[name.upper()]
        for name, tags in grammar.parts_of_speech.items()
        for tag in tags.split()
    }
    listed = dict.fromkeys(reader.words("auxiliary"), Column.AUXILIARIES)
    listed |= dict.fromkeys(reader.words("pronoun"), Column.PRONOUNS)
    tags, capital_tags = [], []
    for word in words:
        lower = listed.get(word) or by_penn.get(penn.get(word, ""))
        capital = listed.get(word) or by_penn.get(penn.get(word.capitalize(), ""))
        tags.append(lower or capital or Column.NOUNS)
        capital_tags.append(capital or lower or Column.PROPER_NOUNS)
    return tags, capital_tags


def _flatten[Entry](
    words: list[str], entries: Mapping[str, Sequence[Entry]]
) -> tuple[NDArray[np.int32], list[Entry]]:
    rows = [entries.get(word, ()) for word in words]
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    return starts, [entry for row in rows for entry in row]
