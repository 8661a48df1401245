"""Lengths and readability indices, over the words of prose: no links, tags or emoji.

Each index is clipped to the range in which it means something, since a post of three words or
one without a full stop would otherwise be an outlier that a linear head cannot ignore.
"""

import math

from numba import njit

from misinfo_model.features.layout import Arrays, Column, Kind
from misinfo_model.features.scan.chunks import Kinds, Text, is_alphanumeric, is_blank
from misinfo_model.features.scan.tally import Row
from misinfo_model.features.scan.tokens import END, FORM, START, WORD, Form, Tokens

_VOWELS = sum(1 << (ord(vowel) - ord("a")) for vowel in "aeiouy")


@njit()
def measure_readability(
    text: Text, kinds: Kinds, tokens: Tokens, arrays: Arrays, sentences: int, row: Row
) -> None:
    words = letters = syllables = long_words = polysyllables = 0
    word_letters = word_syllables = 0
    characters = 0
    for kind in kinds:
        characters += not is_blank(kind) and kind != Kind.UNSEEN and kind != Kind.EMOJI
    for n in range(len(tokens) - 1):  # the last is a stop
        form, start, end = tokens[n, FORM], tokens[n, START], tokens[n, END]
        if form != Form.WORD:
            if form <= Form.MENTION or form == Form.LINK or form == Form.EMOTICON:
                for at in range(start, end):
                    characters -= kinds[at] != Kind.UNSEEN and kinds[at] != Kind.EMOJI
            continue
        for at in range(start, end):
            word_letters += is_alphanumeric(kinds[at])
        listed = arrays.word_syllables[tokens[n, WORD]]
        word_syllables += listed if listed else _vowel_groups(text, start, end)
        # The formulas take "well-known" and "U.S." for one word.
        is_joined = tokens[n + 1, FORM] == Form.WORD and tokens[n + 1, START] == end + 1
        if not is_joined or is_blank(kinds[end]):
            words += 1
            letters += word_letters
            syllables += word_syllables
            long_words += word_letters > 6
            polysyllables += word_syllables > 2
            word_letters = word_syllables = 0
    row[Column.CHARACTERS.value] = math.log1p(max(0, characters))
    row[Column.WORDS.value] = math.log1p(words)
    # A text without words reads like a single short one: as easy as can be.
    words, sentences = max(1, words), max(1, sentences)
    length, width, beats = words / sentences, letters / words, syllables / words
    row[Column.LETTERS_PER_WORD.value] = _clip(width, 1.0, 12.0)
    row[Column.SYLLABLES_PER_WORD.value] = _clip(beats, 1.0, 4.0)
    row[Column.WORDS_PER_SENTENCE.value] = _clip(length, 1.0, 60.0)
    row[Column.LONG_WORDS.value] = long_words / words
    row[Column.POLYSYLLABLES.value] = polysyllables / words
    coleman_liau = 5.8 * width - 29.6 / length - 15.8
    automated = 4.71 * characters / words + 0.5 * length - 21.43
    gulpease = 89 + 300 / length - 10 * characters / words
    reading_ease = 206.835 - 1.015 * length - 84.6 * beats
    smog = 1.043 * math.sqrt(30 * polysyllables / sentences) + 3.1291
    row[Column.COLEMAN_LIAU.value] = _clip(coleman_liau, 0.0, 25.0)
    row[Column.AUTOMATED_READABILITY.value] = _clip(automated, 0.0, 25.0)
    row[Column.GULPEASE.value] = _clip(gulpease, 0.0, 100.0)
    row[Column.FLESCH_READING_EASE.value] = _clip(reading_ease, 0.0, 120.0)
    row[Column.FLESCH_KINCAID.value] = _clip(0.39 * length + 11.8 * beats - 15.59, 0.0, 25.0)
    row[Column.SMOG.value] = _clip(smog, 0.0, 25.0)
    row[Column.LIX.value] = _clip(length + 100 * long_words / words, 0.0, 100.0)


@njit()
def _vowel_groups(text: Text, start: int, end: int) -> int:
    groups, was_vowel = 0, False
    for at in range(start, end):
        letter = int(text[at] | 0x20) - ord("a")
        is_vowel = 0 <= letter < 26 and (_VOWELS >> letter) & 1 == 1
        groups += is_vowel and not was_vowel
        was_vowel = is_vowel
    return max(1, groups)


@njit()
def _clip(value: float, least: float, greatest: float) -> float:
    return min(max(value, least), greatest)
