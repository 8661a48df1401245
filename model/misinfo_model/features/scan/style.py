"""What the shapes of words and sentences say: parts of speech, spelling, shouting, repetition."""

import math

import numpy as np
from numba import njit

from misinfo_model.features.layout import KEY_BITS, UNKNOWN_WORD, Arrays, Column, Kind
from misinfo_model.features.scan.chunks import Kinds, Text
from misinfo_model.features.scan.keys import extend_key
from misinfo_model.features.scan.tally import Row, Trace, tally
from misinfo_model.features.scan.tokens import END, FORM, KEY, START, WORD, Form, Tokens

# Earlier words and sentences are remembered by the top bits of their keys. A clash forgets one.
_MEMORY_BITS = 10
_MEMORY_SHIFT = KEY_BITS - _MEMORY_BITS
_RECENT_WORDS = 50
_SHORTEST_SENTENCE = 3  # words


@njit()
def count_words(
    text: Text, kinds: Kinds, tokens: Tokens, arrays: Arrays, row: Row, trace: Trace
) -> int:
    """Fill the columns that describe single tokens, and return the number of words."""
    last_seen = np.zeros(1 << _MEMORY_BITS, np.int32)  # token numbers; token 0 is no word
    words = 0
    opens_sentence = True
    for n in range(len(tokens)):
        form, key, word = tokens[n, FORM], tokens[n, KEY], tokens[n, WORD]
        start, end = tokens[n, START], tokens[n, END]
        if form != Form.WORD:
            if form == Form.LINK:
                tally(row, trace, Column.LINKS.value, 1.0, start, end)
            elif form == Form.MENTION:
                tally(row, trace, Column.MENTIONS.value, 1.0, start, end)
            elif form == Form.HASHTAG or form == Form.HASHTAG_PART:
                tally(row, trace, Column.HASHTAGS.value, 1.0 * (form == Form.HASHTAG), start, end)
            elif form == Form.EMOTICON:
                tally(row, trace, Column.EMOTICONS.value, 1.0, start, end)
            opens_sentence = opens_sentence or form == Form.STOP
            continue
        capitals = plain = run = 0
        is_stretched = False
        for at in range(start, end):
            capitals += kinds[at] == Kind.UPPER
            plain += ord("a") <= text[at] <= ord("z")
            run = run + 1 if at > start and text[at] == text[at - 1] else 1
            is_stretched = is_stretched or (run == 3 and kinds[at] != Kind.DIGIT)
        is_capitalised = kinds[start] == Kind.UPPER
        is_shouted = capitals == end - start > 1
        is_known = arrays.word_syllables[word] > 0
        if kinds[start] == Kind.DIGIT:
            tag = Column.NUMBERS.value
        elif is_capitalised and (word == UNKNOWN_WORD or not (opens_sentence or is_shouted)):
            tag = arrays.word_capital_tags[word]
        else:
            tag = arrays.word_tags[word]
        tally(row, trace, tag, 1.0, start, end)
        if is_shouted:
            tally(row, trace, Column.SHOUTED_WORDS.value, 1.0, start, end)
        elif is_capitalised:
            tally(row, trace, Column.CAPITALISED_WORDS.value, 1.0, start, end)
        if is_stretched and not is_known:
            tally(row, trace, Column.STRETCHED_WORDS.value, 1.0, start, end)
        # Names, codes and foreign words are in no dictionary, and are no mistakes.
        if plain == end - start > 2 and not is_known:
            tally(row, trace, Column.MISSPELLINGS.value, 1.0, start, end)
        earlier = last_seen[key >> _MEMORY_SHIFT]
        if n - earlier <= _RECENT_WORDS and tokens[earlier, KEY] == key:
            tally(row, trace, Column.REPEATED_WORDS.value, 1.0, start, end)
        last_seen[key >> _MEMORY_SHIFT] = n
        opens_sentence = False
        words += 1
    return words


@njit()
def count_sentences(kinds: Kinds, tokens: Tokens, row: Row, trace: Trace) -> int:
    """Fill the columns that describe sentences, and return their number, fragments aside."""
    seen = np.zeros(1 << _MEMORY_BITS, np.int64)
    sentences = openings = capitalised = longest = 0
    words = key = lower = upper = first = last = 0  # of the current sentence
    for n in range(len(tokens)):
        start, end = tokens[n, START], tokens[n, END]
        if tokens[n, FORM] == Form.WORD:
            if words == 0:
                first = start
                openings += 1
                capitalised += kinds[start] == Kind.UPPER
            last = end
            words += 1
            key = extend_key(key, tokens[n, KEY])
            lower += kinds[end - 1] == Kind.LOWER
            upper += kinds[end - 1] == Kind.UPPER
        elif tokens[n, FORM] == Form.STOP:
            if words > 1:
                if upper > 1 and lower == 0:
                    tally(row, trace, Column.SHOUTED_SENTENCES.value, 1.0, first, last)
                if seen[key >> _MEMORY_SHIFT] == key:
                    tally(row, trace, Column.REPEATED_SENTENCES.value, 1.0, first, last)
                seen[key >> _MEMORY_SHIFT] = key
            sentences += words >= _SHORTEST_SENTENCE
            longest = max(longest, words)
            words = key = lower = upper = 0
    sentences = max(sentences, min(openings, 1))
    row[Column.SENTENCES.value] = math.log1p(sentences)
    row[Column.LONGEST_SENTENCE.value] = math.log1p(longest)
    row[Column.CAPITALISED_SENTENCES.value] = capitalised / max(1, openings)
    return sentences
