"""Cut folded text into tokens, and find each in the table."""

from enum import IntEnum, auto

import numpy as np
from numba import njit
from numpy.typing import NDArray

from misinfo_model.features.layout import UNKNOWN_WORD, Arrays, Kind, Role
from misinfo_model.features.scan.chunks import (
    Kinds,
    Text,
    chunk_at,
    is_alphanumeric,
    is_blank,
    is_letter,
)
from misinfo_model.features.scan.keys import Buckets, extend_key, find_word, key_of
from misinfo_model.features.scan.lean import lean

Tokens = NDArray[np.int64]  # [tokens, 5]
FORM, KEY, WORD, START, END = range(5)  # START and END count characters of the folded text

_LONGEST_EMOTICON = 5


class Form(IntEnum):
    WORD = 0
    HASHTAG = auto()  # its first word
    HASHTAG_PART = auto()  # a later word of #CamelCase
    MENTION = auto()  # the word "@" to the rules
    EMOJI = auto()
    EMOTICON = auto()
    LINK = auto()
    PAUSE = auto()  # punctuation inside a sentence
    STOP = auto()  # before and after every sentence; the word "." to the rules


@njit()
def tokenise(text: Text, kinds: Kinds, arrays: Arrays, buckets: Buckets) -> Tokens:
    keys, roles = arrays.word_keys, arrays.word_roles
    stop_key = extend_key(0, ord("."))
    # Every token but the first and the last takes up at least one character.
    tokens = np.empty((len(text) + 2, 5), np.int64)
    _put(tokens, 0, Form.STOP.value, stop_key, 0, 0)
    count = 1
    at = link = end = 0
    in_hashtag = False
    while at < len(text):
        kind, start, form, key = kinds[at], at, -1, 0
        if at >= end and not is_blank(kind):
            link, end = chunk_at(text, kinds, at)
            if 2 <= link - at <= _LONGEST_EMOTICON and not is_alphanumeric(kind):
                whole = key_of(text, at, link)
                if roles[find_word(whole, keys, buckets)] == Role.EMOTICON:
                    form, key, at = Form.EMOTICON.value, whole, link
        if form >= 0:
            pass
        elif at == link < end:
            form, at = Form.LINK.value, end
        elif is_alphanumeric(kind):
            form = Form.HASHTAG_PART.value if in_hashtag else Form.WORD.value
            at = _word_end(text, kinds, at, link, in_hashtag)
            key = key_of(text, start, at)
        elif _opens_tag(text, kinds, at, link):
            in_hashtag = text[at] == ord("#")
            at = _word_end(text, kinds, at + 1, link, in_hashtag)
            if in_hashtag:
                form, key = Form.HASHTAG.value, key_of(text, start + 1, at)
            else:
                form, key = Form.MENTION.value, key_of(text, start, start + 1)
                while at < link and (is_alphanumeric(kinds[at]) or text[at] == ord("_")):
                    at += 1
        else:
            at += 1
            form = _punctuation_form(kinds, start)
            key = stop_key if form == Form.STOP else key_of(text, start, at)
        in_hashtag = in_hashtag and at < link and is_alphanumeric(kinds[at])
        if form >= 0 and not (form == Form.STOP and tokens[count - 1, FORM] == Form.STOP):
            _put(tokens, count, form, key, start, at)
            count += 1
    if tokens[count - 1, FORM] != Form.STOP:
        _put(tokens, count, Form.STOP.value, stop_key, at, at)
        count += 1
    # A loop of its own lets the processor wait for several of these cache misses at once.
    for n in range(count):
        word = find_word(tokens[n, KEY], keys, buckets)
        start, end = tokens[n, START], tokens[n, END]
        if word == UNKNOWN_WORD and end - start > 2 and kinds[end - 2] == Kind.APOSTROPHES:
            word = find_word(key_of(text, start, end - 2), keys, buckets)  # "doctor's"
        tokens[n, WORD] = word
    return tokens[:count]


@njit()
def _put(tokens: Tokens, n: int, form: int, key: int, start: int, end: int) -> None:
    tokens[n, FORM], tokens[n, KEY], tokens[n, START], tokens[n, END] = form, key, start, end


@lean
def _opens_tag(text: Text, kinds: Kinds, at: int, limit: int) -> bool:
    if text[at] != ord("#") and text[at] != ord("@"):
        return False
    if at + 1 >= limit or (text[at] == ord("@") and at > 0 and is_alphanumeric(kinds[at - 1])):
        return False
    return bool(is_letter(kinds[at + 1]) or (text[at] == ord("@") and kinds[at + 1] == Kind.DIGIT))


@lean
def _word_end(text: Text, kinds: Kinds, start: int, limit: int, at_capitals: bool) -> int:
    """A word holds on to its inner apostrophes, and a number to its points and commas."""
    at = start + 1
    while at < limit:
        kind, before = kinds[at], kinds[at - 1]
        if is_alphanumeric(kind) or kind == Kind.UNSEEN:
            if at_capitals and kind == Kind.UPPER and before == Kind.LOWER:
                break
        elif at + 1 == limit:
            break
        elif kind == Kind.APOSTROPHES:
            if not is_letter(kinds[at + 1]):
                break
        elif kind > Kind.COLONS or before != Kind.DIGIT or kinds[at + 1] != Kind.DIGIT:
            break
        at += 1
    return at


@njit()
def _punctuation_form(kinds: Kinds, at: int) -> int:
    """The Form of the character at this place, or -1 if it makes no token."""
    kind = kinds[at]
    before = kinds[at - 1] if at > 0 else Kind.SPACE.value
    after = kinds[at + 1] if at + 1 < len(kinds) else Kind.SPACE.value
    if kind == Kind.FULL_STOPS:
        is_initial = before == Kind.UPPER and (at < 2 or not is_alphanumeric(kinds[at - 2]))
        return -1 if is_initial or after == Kind.LOWER else Form.STOP.value
    if kind == Kind.QUESTION_MARKS or kind == Kind.EXCLAMATION_MARKS or kind == Kind.LINE_BREAKS:
        return Form.STOP.value
    if kind == Kind.EMOJI:
        return Form.EMOJI.value
    if kind == Kind.DASHES:
        return -1 if is_alphanumeric(before) and is_alphanumeric(after) else Form.PAUSE.value
    if kind <= Kind.SEMICOLONS or kind == Kind.BRACKETS or kind == Kind.ELLIPSES:
        return Form.PAUSE.value
    return -1
