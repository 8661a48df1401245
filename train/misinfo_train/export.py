"""A copy of a model, made ready for another machine."""

from dataclasses import replace
from pathlib import Path

from misinfo_model.classifier import Classifier
from misinfo_model.folder.storage import CARD, check_destination, read_model, write_model
from misinfo_model.network.backbone import WEIGHTS


def export_model(folder: Path, out: Path, bundle: bool, overwrite: bool) -> None:
    model = read_model(folder)
    check_destination(out, overwrite)
    # A backbone that has changed since training must fail here, not where there is no other.
    Classifier.load(folder, engine="torch")
    if bundle:
        model = replace(model, bundle=model.backbone.file(WEIGHTS).parent)
    card = (folder / CARD).read_text("utf-8") if (folder / CARD).is_file() else ""
    write_model(model, card, out, overwrite)
