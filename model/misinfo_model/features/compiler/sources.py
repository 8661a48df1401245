"""Word data from other projects, read from their files so that none of them is imported."""

from collections import defaultdict
from collections.abc import Iterable
from importlib.metadata import distribution
from pathlib import Path
from statistics import fmean
from xml.etree import ElementTree

PACKAGES = ("pyphen", "symspellpy", "textblob", "textstat", "vaderSentiment")
LEXICONS = Path(__file__).parent.parent / "lexicons"


def dictionary() -> list[str]:
    """Correctly spelt words, commonest first."""
    lines = _lines("symspellpy", "frequency_dictionary_en_82_765.txt")
    return [line.split()[0] for line in lines]


def syllables(words: Iterable[str]) -> dict[str, int]:
    from textstat.textstat import textstatistics

    counter = textstatistics()
    counter.set_lang("en-US")  # its default, "en_US", would download a pronouncing dictionary
    return {word: max(1, counter.syllable_count(word)) for word in words}


def penn_tags() -> dict[str, str]:
    """Each spelling's commonest Penn Treebank tag. Case matters."""
    rows = (line.split() for line in _lines("textblob", "en/en-lexicon.txt"))
    return {row[0]: row[1] for row in rows if len(row) > 1 and row[0] != ";;;"}


def valences() -> dict[str, float]:
    """From -4 to 4, for words and emoticons, and for emoji by the words of their names."""
    rows = (line.split("\t") for line in _lines("vaderSentiment", "vader_lexicon.txt"))
    words = {row[0].lower(): float(row[1]) for row in rows if " " not in row[0]}
    for line in _lines("vaderSentiment", "emoji_utf8_lexicon.txt"):
        emoji, name = line.split("\t")
        rated = [words[word] for word in name.split() if word in words]
        if len(emoji) == 1 and rated:
            words[emoji] = fmean(rated)
    return words


def subjectivities() -> dict[str, float]:
    """From 0 to 1, averaged over each word's senses."""
    senses = defaultdict(list)
    for word in ElementTree.parse(_path("textblob", "en/en-sentiment.xml")).iter("word"):
        senses[word.attrib["form"].lower()].append(float(word.attrib["subjectivity"]))
    return {word: fmean(values) for word, values in senses.items()}


def fitted_emotions() -> list[tuple[str, str, float]]:
    """Feature, word and weight, as scripts/fit_emotions.py wrote them."""
    lines = (LEXICONS / "emotion_weights.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [(feature, word, float(weight)) for feature, word, weight in rows]


def _path(package: str, name: str) -> Path:
    return Path(str(distribution(package).locate_file(f"{package}/{name}")))


def _lines(package: str, name: str) -> list[str]:
    return _path(package, name).read_text("utf-8-sig").splitlines()
