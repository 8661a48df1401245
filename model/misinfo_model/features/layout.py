"""The arrays of a feature table and the numbers in them, on which compiler and pass agree."""

from enum import IntEnum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# Raise this whenever the pass would give other values for the same table.
PASS_VERSION = 1

CODE_POINTS = 0x20000  # characters beyond are read as letters
KEY_BITS = 63
BUCKET_BITS = 17
ROOT = 0  # the state in which every rule starts
NO_COLUMN = -1
UNKNOWN_WORD = 0  # the row of the words that the table lacks; its key is 0


class Kind(IntEnum):
    """What a character is. The kinds before LOWER are counted, each in the column of its number."""

    COMMAS = 0
    FULL_STOPS = auto()
    COLONS = auto()
    SEMICOLONS = auto()
    QUESTION_MARKS = auto()
    EXCLAMATION_MARKS = auto()
    QUOTATION_MARKS = auto()
    APOSTROPHES = auto()
    BRACKETS = auto()
    DASHES = auto()
    SLASHES = auto()
    ELLIPSES = auto()
    CURRENCY_SIGNS = auto()
    PERCENT_SIGNS = auto()
    EMOJI = auto()
    SYMBOLS = auto()
    LINE_BREAKS = auto()
    LOWER = auto()
    UPPER = auto()
    DIGIT = auto()
    SPACE = auto()
    UNSEEN = auto()  # invisible characters and combining marks


class Column(IntEnum):
    """The columns that the pass knows by number. Those of the rule files follow them."""

    # Counts, which the pass damps.
    REPEATED_MARKS = Kind.LOWER.value
    LINKS = auto()
    MENTIONS = auto()
    HASHTAGS = auto()
    EMOTICONS = auto()
    MISSPELLINGS = auto()
    STRETCHED_WORDS = auto()
    REPEATED_SENTENCES = auto()
    SHOUTED_SENTENCES = auto()
    # Shares of the words.
    NOUNS = auto()
    PROPER_NOUNS = auto()
    VERBS = auto()
    AUXILIARIES = auto()
    ADJECTIVES = auto()
    ADVERBS = auto()
    PRONOUNS = auto()
    DETERMINERS = auto()
    PREPOSITIONS = auto()
    CONJUNCTIONS = auto()
    INTERJECTIONS = auto()
    NUMBERS = auto()
    CAPITALISED_WORDS = auto()
    SHOUTED_WORDS = auto()
    REPEATED_WORDS = auto()
    # Measures with a formula each.
    CAPITAL_LETTERS = auto()
    DIGITS = auto()
    CHARACTERS = auto()
    WORDS = auto()
    SENTENCES = auto()
    LETTERS_PER_WORD = auto()
    SYLLABLES_PER_WORD = auto()
    WORDS_PER_SENTENCE = auto()
    LONGEST_SENTENCE = auto()
    CAPITALISED_SENTENCES = auto()
    LONG_WORDS = auto()
    POLYSYLLABLES = auto()
    COLEMAN_LIAU = auto()
    AUTOMATED_READABILITY = auto()
    GULPEASE = auto()
    FLESCH_READING_EASE = auto()
    FLESCH_KINCAID = auto()
    SMOG = auto()
    LIX = auto()
    # Sentiment.
    OVERALL_SENTIMENT = auto()
    POSITIVITY = auto()
    NEGATIVITY = auto()


class Scale(IntEnum):
    """How a column's sum becomes its value."""

    MEASURE = 0  # as it is
    SHARE = auto()  # sum / words
    RATE = auto()  # log(1 + sum), with the sum of a long text taken per 50 words
    COUNT = auto()  # log(1 + sum), which no amount of other text dilutes


class Role(IntEnum):
    """What a word does to the words after it."""

    PLAIN = 0
    NEGATOR = auto()
    RELEASER = auto()  # ends a negation: "not only", "not cheap but good"
    INTENSIFIER = auto()
    DIMINISHER = auto()
    EMOTICON = auto()  # a token although it is spelt with punctuation


class Arrays(NamedTuple):
    """Word w owns entries `starts[w]` to `starts[w + 1]` of the weight and the edge arrays.

    The rules form one automaton. An edge leads from a state to a state on its word, and a word's
    edges are ordered deepest first, so that one word never takes two steps of a rule.
    """

    character_kinds: NDArray[np.uint8]  # [CODE_POINTS] Kind
    word_keys: NDArray[np.int64]  # [words] ascending
    word_syllables: NDArray[np.uint8]  # [words] 0 where the word is not in the dictionary
    word_roles: NDArray[np.uint8]  # [words] Role
    word_tags: NDArray[np.uint8]  # [words] the Column of the part of speech
    word_capital_tags: NDArray[np.uint8]  # [words] the same when capitalised inside a sentence
    weight_starts: NDArray[np.int32]  # [words + 1]
    weight_columns: NDArray[np.int16]
    weights: NDArray[np.float32]
    edge_starts: NDArray[np.int32]  # [words + 1]
    edge_sources: NDArray[np.int32]
    edge_targets: NDArray[np.int32]
    state_gaps: NDArray[np.uint8]  # [states] words that may be passed over in this state
    state_columns: NDArray[np.int16]  # [states] what reaching it adds to, or NO_COLUMN
    state_weights: NDArray[np.float32]  # [states] negative for an exception to a rule
    column_scales: NDArray[np.uint8]  # [features] Scale
    column_opposites: NDArray[np.int16]  # [features] where a negated match goes, or NO_COLUMN
