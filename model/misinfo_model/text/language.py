"""Which language a text is in, and whether a model has any business scoring it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import eldc

UNDETERMINED = "und"

_MAIN_SHARE = 0.05
_FEWEST_WORDS = 5
_WINDOW_WORDS = 4
_CLEAR_SCORE = 0.9
_ADDRESS = re.compile(r"@\w+|https?://\S+|www\.\S+")
_HASHTAG = re.compile(r"#\w+")
_CAMEL_HUMP = re.compile("(?<=[a-z])(?=[A-Z])")
_LINK = re.compile(r"https?://\S+")
_CLAUSE_END = re.compile(r"[.!?:;\n\"“”()|。]+")
# Scripts written without spaces count two characters to a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_INDIC = "\u0900-\u0963\u0980-\u0dff"  # whose vowel signs are no letters to `re`
_WORD = re.compile(f"[{_UNSPACED}]{{1,2}}|(?:[^\\W\\d_{_UNSPACED}]|['’{_INDIC}])+")

eldc.init()


def detect(folded: Sequence[str]) -> list[str]:
    """The likeliest language of each text's first 1,000 bytes, as ISO 639-1, or "und"."""
    return [eldc.detect(_LINK.sub(" ", text) if "://" in text else text) for text in folded]


def is_outside(folded_text: str, detected: str, languages: Collection[str]) -> bool:
    """Whether the text is clearly in another language, and no part of it is in one of these.

    Such a post goes unscored, so every doubt counts against. `detected` is `detect`'s answer.
    """
    if detected in languages or detected == UNDETERMINED or not languages:
        return False
    text = _ADDRESS.sub(" ", folded_text)
    prose = _WORD.findall(_HASHTAG.sub(" ", text))
    # Names say little about the language around them, and most are capitalised Latin words.
    if len({w for w in prose if not (w[0].isupper() and w[0] < "\u0250")}) < _FEWEST_WORDS:
        return False
    if any(eldc.detect(" ".join(part)) in languages for part in _parts(text)):
        return False
    whole = eldc.detect_details(" ".join(prose))
    # eldc calls no answer reliable that has a close second, as Hindi always has in Marathi.
    is_clear = whole.reliable or max(whole.scores.values(), default=0) > _CLEAR_SCORE
    return is_clear and whole.language not in languages


def main_languages(detected: Sequence[str]) -> list[str]:
    """The languages of a real share of these rows, commonest first."""
    counts = Counter(language for language in detected if language != UNDETERMINED)
    fewest = max(2, _MAIN_SHARE * counts.total())
    return [language for language, count in counts.most_common() if count >= fewest]


def _parts(text: str) -> Iterator[list[str]]:
    """Every clause and every few words in a row, reading #CamelCase as words."""
    text = _HASHTAG.sub(lambda tag: _CAMEL_HUMP.sub(" ", tag[0]), text)
    words: list[str] = []
    for clause in map(_WORD.findall, _CLAUSE_END.split(text)):
        words += clause
        if len(clause) > 1:
            yield clause
    for start in range(len(words) - 2):
        yield words[start : start + _WINDOW_WORDS]
