"""What the features and the language filter do on labelled tasks in English.

Usage: python -m scripts.check_tasks FILE.jsonl.gz...

Rows have `text` and `label`. Where they also have a `split`, a logistic regression on each family
alone is fitted on `train` and scored on `dev`.
"""

import argparse
import gzip
import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from misinfo_model.features import Family
from misinfo_model.features.compiler import current_table
from misinfo_model.text import language
from misinfo_model.text.folding import fold


def print_accuracies(rows: list[dict[str, str]], values: NDArray[np.float32]) -> None:
    labels, splits = (np.array([row[field] for row in rows]) for field in ("label", "split"))
    train, dev = splits == "train", splits == "dev"
    families = np.array([feature.family for feature in current_table().features])
    print(
        f"  {'majority':12} {np.unique(labels[dev], return_counts=True)[1].max() / dev.sum():.1%}"
    )
    for name, columns in {**{f: families == f for f in Family}, "all": slice(None)}.items():
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=2000))
        model.fit(values[train][:, columns], labels[train])
        print(f"  {name:12} {model.score(values[dev][:, columns], labels[dev]):.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    table = current_table()
    fired, texts = np.zeros(len(table.features), int), 0
    for path in parser.parse_args().files:
        with gzip.open(path) as file:
            rows = [json.loads(line) for line in file]
        folded = fold([row["text"] for row in rows])
        values = table.extract(folded)
        fired += np.count_nonzero(values, axis=0)
        texts += len(rows)
        print(f"{path.name}: {len(rows)} texts")
        for text, detected in zip(folded, language.detect(folded), strict=True):
            if language.is_outside(text, detected, ["en"]):
                print(f"  skipped as {detected}: {text[:70]!r}")
        if "split" in rows[0]:
            print_accuracies(rows, values)
    print(f"Of {len(fired)} features, in {texts} texts:")
    for fewest in (1, 10, 100):
        print(f"  {(fired >= fewest).sum()} fire in at least {fewest}")
    print("  never:", [f.name for f, count in zip(table.features, fired, strict=True) if not count])


if __name__ == "__main__":
    main()
