"""Fit the word weights of emotion_weights.tsv on the training split of GoEmotions.

Usage: python -m scripts.fit_emotions FOLDER
"""

import argparse
from pathlib import Path

from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

from misinfo_model.features.compiler import sources
from misinfo_model.features.compiler.rules import PatternReader, read_grammar
from misinfo_model.text.folding import fold
from scripts.goemotions import read_goemotions

FEWEST_COMMENTS = 8
FUNCTION_WORDS = 150  # the commonest words, which would make a feature fire on every post
# In log-odds. A weak word that carries no sentiment mostly tells what Reddit talked about.
WEAKEST_RATED, WEAKEST_UNRATED = 1.2, 2.5
FULL_STRENGTH = 4.0  # the log-odds that count as much as a rule's match
HEADER = """\
# Written by scripts/fit_emotions.py from the training split of GoEmotions
# (Demszky et al., ACL 2020; CC BY 4.0).
# feature\tword\tweight
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds goemotions_train.tsv.gz and its labels")
    texts, labels = read_goemotions(parser.parse_args().folder, "train")
    vectoriser = CountVectorizer(
        token_pattern="[a-z]+(?:'[a-z]+)?|[\u2600-\u27bf\U0001f400-\U0001faff]",
        min_df=FEWEST_COMMENTS,
        binary=True,
    )
    presence = vectoriser.fit_transform(text.replace("’", "'") for text in fold(texts))
    dictionary = sources.dictionary()
    reader = PatternReader(read_grammar().classes, dictionary)
    barred = set(dictionary[:FUNCTION_WORDS])
    for name in ("negator", "pronoun", "auxiliary", "identity", "no-feeling"):
        barred |= reader.words(name)
    rated = sources.valences()
    lines = []
    for feature, shown in sorted(labels.items()):
        model = LogisticRegression(l1_ratio=1, alpha=2, solver="liblinear", random_state=0)
        weights = model.fit(presence, shown).coef_[0]
        lines += [
            f"{feature}\t{word}\t{min(1, weight / FULL_STRENGTH):.2f}\n"
            for word, weight in zip(vectoriser.get_feature_names_out(), weights, strict=True)
            if weight >= (WEAKEST_RATED if word in rated else WEAKEST_UNRATED)
            and word not in barred
        ]
    (sources.LEXICONS / "emotion_weights.tsv").write_text(HEADER + "".join(lines), "utf-8")
    print(f"{len(lines)} weights for {len(labels)} emotions")


if __name__ == "__main__":
    main()
