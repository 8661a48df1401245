"""A copy of a model, made ready for another machine."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from misinfo_model.classifier import Classifier
from misinfo_model.engines.fidelity import EightBits
from misinfo_model.folder.storage import CARD, check_destination, read_model, write_model
from misinfo_model.network.backbone import WEIGHTS
from misinfo_train.gate import describe, gated


def export_model(
    folder: Path,
    out: Path,
    bundle: bool,
    overwrite: bool,
    precisions: Sequence[EightBits] = (),
    texts: Sequence[str] = (),
) -> list[str]:
    """Writes nothing unless the model passes in every precision, and says how it did in each."""
    model = read_model(folder)
    check_destination(out, overwrite)
    # A backbone that has changed since training must fail here, not where there is no other.
    Classifier.load(folder, engine="torch", precision="fp32")
    if precisions:
        model = gated(model, precisions, texts)
    if bundle:
        model = replace(model, bundle=model.backbone.file(WEIGHTS).parent)
    card = (folder / CARD).read_text("utf-8") if (folder / CARD).is_file() else ""
    write_model(model, card, out, overwrite)
    return [describe(record) for record in model.manifest.fidelity if precisions]
