"""What a user asks a comparison for."""

from dataclasses import dataclass
from pathlib import Path

from misinfo_model.errors import InputError
from misinfo_train.comparison.entries import NETWORKS, NGRAM_MODELS, Entry

PAPER_BACKBONE = "google-bert/bert-base-uncased"
DEFAULT_OUT = Path("predictions.csv")


@dataclass(frozen=True, kw_only=True)
class Settings:
    data: Path
    entries: list[Entry]
    folds: int = 5
    balanced: bool = False
    raw: bool = False
    backbone: str | None = None
    vectors: Path | None = None
    seed: int = 0
    test: Path | None = None
    out: Path | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        models = {entry.model for entry in self.entries}
        if self.folds == 1 or (self.folds == 0 and self.test is None):
            raise InputError(f"--folds {self.folds} holds nothing out: ask for 2 or more")
        if self.folds == 0 and len(self.entries) > 1:
            raise InputError(
                "--folds 0 cannot tell which model is best: name one --model and one set of "
                "--features, or leave --folds out"
            )
        if self.out and self.test is None:
            raise InputError("--out is for the predictions of a file: add --test FILE")
        if self.vectors and models.isdisjoint(NETWORKS):
            raise InputError("--vectors is for cnn and lstm: add --model cnn, or leave it out")
        if self.balanced and models.isdisjoint(NGRAM_MODELS + NETWORKS):
            raise InputError("--balanced is for ngram, cnn and lstm: add one, or leave it out")
