"""Letters that stand in for ASCII ones: decorative alphabets, and other scripts' look-alikes."""

import re
import unicodedata
from enum import Enum, auto
from pathlib import Path


def _listed(column: int) -> dict[str, str]:
    lines = Path(__file__).with_name("lookalikes.tsv").read_text("utf-8").splitlines()
    rows = [line.split("\t") for line in lines if not line.startswith("#")]
    return {letter: row[0] for row in rows for letter in row[column]}


def _decorative() -> dict[str, str]:
    blocks = [
        (0x017F, 0x017F),  # long s
        (0x02B0, 0x02E4),  # superscript and subscript letters, in five places
        (0x1D2C, 0x1DBF),
        (0x2071, 0x2071),
        (0x207F, 0x207F),
        (0x2090, 0x209C),
        (0x2102, 0x217F),  # letter-like symbols and Roman numerals
        (0x249C, 0x24E9),  # bracketed and circled
        (0x2C7C, 0x2C7D),
        (0xFB00, 0xFB06),  # ligatures
        (0xFF10, 0xFF5A),  # full-width
        (0x1D400, 0x1D7FF),  # mathematical
        (0x1F110, 0x1F149),  # bracketed and squared
    ]
    letters = _listed(1)
    for first, last in blocks:
        for letter in map(chr, range(first, last + 1)):
            plain = unicodedata.normalize("NFKC", letter).strip("()")
            plain = letters.get(plain, plain)
            is_sign = letter in "™℠℡№℻"
            # Mathematical Greek becomes Greek, which may then prove to be a look-alike.
            if plain.isalnum() and (plain.isascii() or first == 0x1D400) and not is_sign:
                letters[letter] = plain
    for first in (0x1F150, 0x1F170):  # white on black, which Unicode does not map
        letters |= {chr(first + n): chr(ord("A") + n) for n in range(26)}
    return letters


DECORATIVE = _decorative()
_TWINS = _listed(2)
_LOOKALIKES = _TWINS | _listed(3)
_TO_ASCII = str.maketrans(_LOOKALIKES)

LATIN = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"
# Whole alphabets, so that a real word in one of them is seen whole.
_FOREIGN = (
    "\u0370-\u037d\u0386\u0388-\u0481\u048a-\u052f\u1f00-\u1ffc"  # Greek and Cyrillic
    "\u0531-\u0556\u0560-\u0588\u10a0-\u10ff\u13a0-\u167f"  # Armenian to Canadian syllabics
    "\u2c80-\u2ce4\u2d30-\u2d67\ua4d0-\ua4fd\uab70-\uabbf"  # Coptic, Tifinagh, Lisu, Cherokee
) + "".join(_LOOKALIKES)
_ANY_FOREIGN = re.compile(f"[{_FOREIGN}]")
_WORD = re.compile(f"([{LATIN}{_FOREIGN}]+)")


class _Spelling(Enum):
    LATIN = auto()
    FOREIGN = auto()
    DISGUISED = auto()  # mixes scripts as no real word does
    TWIN = auto()  # reads as well in either script: "а", "сор"
    DOUBTFUL = auto()  # could be read as Latin with some goodwill: "нет", "μg"


def _spelling(word: str) -> _Spelling:
    foreign = _ANY_FOREIGN.findall(word)
    if not foreign:
        return _Spelling.LATIN
    latin = len(word) - len(foreign)
    unlike = sum(letter not in _LOOKALIKES for letter in foreign)
    if unlike:
        return _Spelling.DISGUISED if latin > len(foreign) else _Spelling.FOREIGN
    are_twins = all(letter in _TWINS for letter in foreign)
    scripts = {unicodedata.name(letter).split()[0] for letter in set(foreign)}
    if (latin or len(scripts) > 1) and (are_twins or len(word) > 2):
        return _Spelling.DISGUISED
    return _Spelling.TWIN if are_twins else _Spelling.DOUBTFUL


def _follows_foreign(spellings: list[_Spelling]) -> list[bool]:
    """For each word, whether the last word before it that left no doubt was foreign."""
    follows, foreign = [], False
    for spelling in spellings:
        follows.append(foreign)
        if spelling not in (_Spelling.TWIN, _Spelling.DOUBTFUL):
            foreign = spelling is _Spelling.FOREIGN
    return follows


def unmask(text: str) -> str:
    """Respell in ASCII the words that only pose as foreign, judging each by its neighbours."""
    if not _ANY_FOREIGN.search(text):
        return text
    pieces = _WORD.split(text)  # words at the odd places
    judged = {word: _spelling(word) for word in set(pieces[1::2])}
    spellings = [judged[word] for word in pieces[1::2]]
    if _Spelling.DISGUISED in spellings:
        suspects = {_Spelling.TWIN, _Spelling.DOUBTFUL}
    elif _Spelling.LATIN in spellings and _Spelling.FOREIGN not in spellings:
        suspects = {_Spelling.TWIN}
    else:
        return text
    before, after = _follows_foreign(spellings), _follows_foreign(spellings[::-1])[::-1]
    for n, spelling in enumerate(spellings):
        among_latin = not before[n] and not after[n]
        if spelling is _Spelling.DISGUISED or (spelling in suspects and among_latin):
            pieces[2 * n + 1] = pieces[2 * n + 1].translate(_TO_ASCII)
    return "".join(pieces)
