"""Measure each feature family against labelled text that it was not fitted to.

Usage: python -m scripts.check_features FOLDER

FOLDER holds GoEmotions (goemotions_test.tsv.gz, goemotions_labels.txt), Davidson et al.'s tweets
(davidson.csv.gz) and the test split of Universal Dependencies English EWT (ud_ewt_test.conllu.gz).
"""

import argparse
import csv
import gzip
import html
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score
from textstat.textstat import textstatistics

from misinfo_model.features import Family
from misinfo_model.features.compiler import current_table
from misinfo_model.text.folding import fold
from scripts.goemotions import read_goemotions

# The grouping of the GoEmotions paper.
POSITIVE = (
    "admiration amusement approval compassion desire excitement gratitude hope joy love pride "
    "relief"
)
NEGATIVE = (
    "anger annoyance anxiety disappointment disapproval disgust embarrassment fear grief remorse "
    "sadness"
)
UNIVERSAL_TAGS = {
    "nouns": "NOUN",
    "proper_nouns": "PROPN",
    "verbs": "VERB",
    "auxiliaries": "AUX",
    "adjectives": "ADJ",
    "adverbs": "ADV",
    "pronouns": "PRON",
    "determiners": "DET",
    "prepositions": "ADP SCONJ",
    "conjunctions": "CCONJ",
    "interjections": "INTJ",
    "numbers": "NUM",
}
INDICES = {  # textstat's name, and the top of our range
    "coleman_liau": ("coleman_liau_index", 25),
    "automated_readability": ("automated_readability_index", 25),
    "gulpease": ("gulpease_index", 100),
    "flesch_reading_ease": ("flesch_reading_ease", 120),
    "flesch_kincaid": ("flesch_kincaid_grade", 25),
    "smog": ("smog_index", 25),
    "lix": ("lix", 100),
}


def named_values(texts: list[str]) -> dict[str, NDArray[np.float32]]:
    table = current_table()
    values = table.extract(fold(texts))
    return {feature.name: values[:, n] for n, feature in enumerate(table.features)}


def fires(values: dict[str, NDArray[np.float32]], family: Family) -> NDArray[np.bool_]:
    names = [feature.name for feature in current_table().features if feature.family is family]
    return np.any([values[name] > 0 for name in names], axis=0)


def check_feelings(folder: Path) -> None:
    texts, labels = read_goemotions(folder, "test")
    values = named_values(texts)
    print(f"GoEmotions, {len(texts)} test comments: AUC, and precision and recall of a match")
    rows = []
    for name, shown in labels.items():
        fired = values[name] > 0
        rows.append((roc_auc_score(shown, values[name]), shown[fired].mean(), fired[shown].mean()))
        print(f"  {name:16}", *(f"{figure:.2f}" for figure in rows[-1]))
    print(f"  {'mean':16}", *(f"{figure:.2f}" for figure in np.mean(rows, axis=0)))
    good, bad = (np.any([labels[n] for n in side.split()], axis=0) for side in (POSITIVE, NEGATIVE))
    clear = good != bad
    overall = roc_auc_score(good[clear], values["overall_sentiment"][clear])
    print(f"  overall_sentiment, {clear.sum()} positive or negative comments: AUC {overall:.2f}")
    for family in (Family.BEHAVIOUR, Family.HATE, Family.NARRATIVE):
        print(f"  any {family} feature fires on {fires(values, family).mean():.1%}")


def check_hate(folder: Path) -> None:
    with gzip.open(folder / "davidson.csv.gz", "rt", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    values = named_values([html.unescape(row["tweet"]) for row in rows])
    classes = np.array([int(row["class"]) for row in rows])
    print("Davidson: share of tweets with any hate feature, and with profanity")
    for number, name in enumerate(("hate", "offensive", "neither")):
        among = classes == number
        hate, profane = fires(values, Family.HATE)[among], values["profanity"][among] > 0
        print(f"  {name:10} {among.sum():6} {hate.mean():6.1%} {profane.mean():6.1%}")


def check_writeprint(folder: Path) -> None:
    texts: list[str] = []
    tags: list[list[str]] = []
    with gzip.open(folder / "ud_ewt_test.conllu.gz", "rt", encoding="utf-8") as file:
        for line in file:
            fields = line.split("\t")
            if line.startswith("# text = "):
                texts.append(line.removeprefix("# text = ").strip())
                tags.append([])
            elif fields[0].isdigit() and fields[3] not in ("PUNCT", "SYM"):
                tags[-1].append(fields[3])
    kept = [n for n in range(len(texts)) if len(tags[n]) >= 8]
    texts, tags = [texts[n] for n in kept], [tags[n] for n in kept]
    values = named_values(texts)
    print(f"English EWT, {len(texts)} sentences of 8 words or more: correlation with the truth")
    for name, wanted in UNIVERSAL_TAGS.items():
        shares = [np.isin(sentence, wanted.split()).mean() for sentence in tags]
        print(f"  {name:22} {np.corrcoef(shares, values[name])[0, 1]:.2f}")
    oracle = textstatistics()
    oracle.set_lang("en-US")
    print("The same sentences: correlation with textstat, and share within 0.01 of it")
    for name, (method, top) in INDICES.items():
        theirs = np.clip([getattr(oracle, method)(text) for text in texts], 0, top)
        equal = np.abs(theirs - values[name]) < 0.01
        print(f"  {name:22} {np.corrcoef(theirs, values[name])[0, 1]:.2f} {equal.mean():.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    check_feelings(folder)
    check_hate(folder)
    check_writeprint(folder)


if __name__ == "__main__":
    main()
