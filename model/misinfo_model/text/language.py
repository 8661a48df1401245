"""Which language a text is in, and whether a model has any business scoring it."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

import eldc

UNDETERMINED = "und"

_MAIN_SHARE = 0.05
_FEWEST_WORDS = 5
_WINDOW_WORDS = 4
# Links, mentions and hashtags are spelt in no language.
_NOT_PROSE = re.compile(r"[@#]\w+|https?://\S+|www\.\S+")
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
    clauses = [_WORD.findall(part) for part in _CLAUSE_END.split(_NOT_PROSE.sub(" ", folded_text))]
    # Names say little about the language around them, and most are capitalised Latin words.
    telling = {w for words in clauses for w in words if not (w[0].isupper() and w[0] < "\u0250")}
    if len(telling) < _FEWEST_WORDS:
        return False
    if any(eldc.detect(window) in languages for window in _windows(clauses)):
        return False
    whole = eldc.detect_details(" ".join(word for words in clauses for word in words))
    return bool(whole.reliable) and whole.language not in languages


def main_languages(detected: Sequence[str]) -> list[str]:
    """The languages of a real share of these rows, commonest first."""
    counts = Counter(language for language in detected if language != UNDETERMINED)
    fewest = max(2, _MAIN_SHARE * counts.total())
    return [language for language, count in counts.most_common() if count >= fewest]


def _windows(clauses: list[list[str]]) -> Iterator[str]:
    for words in clauses:
        if len(words) > 1:
            for start in range(max(1, len(words) - _WINDOW_WORDS + 1)):
                yield " ".join(words[start : start + _WINDOW_WORDS])
