"""GoEmotions (Demszky et al., ACL 2020), with its labels under the names of our features."""

import gzip
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_OUR_NAMES = {
    "caring": "compassion",
    "nervousness": "anxiety",
    "optimism": "hope",
    "realization": "realisation",
}


def read_goemotions(folder: Path, split: str) -> tuple[list[str], dict[str, NDArray[np.bool_]]]:
    """The comments, and for each emotion which of them show it."""
    with gzip.open(folder / f"goemotions_{split}.tsv.gz", "rt", encoding="utf-8") as file:
        rows = [line.split("\t") for line in file]
    names = (folder / "goemotions_labels.txt").read_text("utf-8").split()
    labels = {
        _OUR_NAMES.get(name, name): np.array([str(number) in row[1].split(",") for row in rows])
        for number, name in enumerate(names)
        if name != "neutral"
    }
    return [row[0] for row in rows], labels
