"""The kind of every character, fixed in the table so that no Python upgrade can move a score."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from misinfo_model.features.layout import CODE_POINTS, Kind

_LISTED = {
    character: kind
    for kind, characters in {
        Kind.COMMAS: ",、،",
        Kind.FULL_STOPS: ".。।",
        Kind.COLONS: ":",
        Kind.SEMICOLONS: ";",
        Kind.QUESTION_MARKS: "?¿؟❓❔",
        Kind.EXCLAMATION_MARKS: "!¡‼⁉❗❕",
        Kind.QUOTATION_MARKS: '"“”„«»',
        Kind.APOSTROPHES: "'‘’",
        Kind.SLASHES: "/",
        Kind.ELLIPSES: "…",
        Kind.PERCENT_SIGNS: "%",
        Kind.LINE_BREAKS: "\n\r\v\f\x85\u2028\u2029",
        Kind.SPACE: "\t",
        Kind.UNSEEN: "🏻🏼🏽🏾🏿",
    }.items()
    for character in characters
}
_BY_CATEGORY = {
    "Lu": Kind.UPPER,
    "Lt": Kind.UPPER,
    "L": Kind.LOWER,
    "N": Kind.DIGIT,
    "M": Kind.UNSEEN,
    "C": Kind.UNSEEN,
    "Z": Kind.SPACE,
    "Pd": Kind.DASHES,
    "Ps": Kind.BRACKETS,
    "Pe": Kind.BRACKETS,
    "Sc": Kind.CURRENCY_SIGNS,
}


def character_kinds() -> NDArray[np.uint8]:
    return np.array([_kind(chr(point)) for point in range(CODE_POINTS)], np.uint8)


def _kind(character: str) -> Kind:
    plain = unicodedata.normalize("NFKC", character)
    if character not in _LISTED and len(plain) == 1:  # full-width marks, circled letters
        character = plain
    if character in _LISTED:
        return _LISTED[character]
    if "\U0001f150" <= character <= "\U0001f189":  # white on black
        return Kind.UPPER
    if "\u2600" <= character <= "\u27bf" or "\U0001f1e6" <= character <= "\U0001faff":
        return Kind.EMOJI
    category = unicodedata.category(character)
    return _BY_CATEGORY.get(category, _BY_CATEGORY.get(category[0], Kind.SYMBOLS))
